"""Correspondence by optical flow between cylindrical maps, after Blanz and Vetter."""

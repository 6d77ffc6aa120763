"""What a face needs beyond a smooth warp, since it moves: keys, a close look, its skin, and its skull."""

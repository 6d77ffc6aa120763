"""The statistics' controls, as the panel and the command line both describe them."""

NORMALISED = "Give the scores in standard deviations, not in the shapes' unit"
KEEP_SIZE = "Only move and turn the shapes, so that size stays in the components"
COMMON = "Use only the landmarks that are placed on every specimen"

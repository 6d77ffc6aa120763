"""The feature dictionary: functions of space that describe a surface."""

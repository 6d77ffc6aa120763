"""Running a job's tasks in worker processes. Starting one needs neither scipy nor the core."""

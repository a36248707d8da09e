"""The built-in task files, installed as `harness.task_files`."""

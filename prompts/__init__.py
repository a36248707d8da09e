"""The built-in prompts, installed as `harness.prompt_files`."""

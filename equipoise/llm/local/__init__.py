"""`local:` and `vllm:`: models that run in this process."""

"""`anthropic:` and `openai:`: where a model is, what it costs, and how requests reach it."""

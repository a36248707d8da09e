presets:
  claude: bedrock:global.anthropic.claude-haiku-5-5
  claude-sonnet: bedrock:global.anthropic.claude-sonnet-5-5

# Options that the models matching a pattern reject.
rejected:
  'claude-((haiku|sonnet|opus)-[5-9]|opus-4-[7-9])': [temperature, top_p]

presets:
  gemini: gemini:gemini-3.5-flash-lite
  gemini-hydrogen: gemini:gemini-4-hydrogen

# Options that the models matching a pattern reject or silently ignore.
rejected:
  '^gemini-(3\.5-flash-lite|3\.[6-9]|4-neon)': [temperature]
  '^gemini-4-neon': [thinking_budget]

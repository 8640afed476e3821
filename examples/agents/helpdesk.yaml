# An agent without Go code. With MISTRAL_API_KEY set:
#
#   perdure dev --agent examples/agents/helpdesk.yaml
#   perdure run helpdesk "Can I return an opened item?"
#
# docs/agent-files.md lists every key.
name: helpdesk
description: Answers a small shop's customers.
model: mistral/mistral-medium-latest

# For a local server such as Ollama, replace the model with these two lines.
# model: chat/qwen3:8b
# base_url: http://localhost:11434/v1

instructions: |
  You answer the customers of a small online shop, in a few sentences.
  Orders ship within two working days. Anything can be returned within 30 days,
  opened or not. You cannot look up an order: if asked to, say so.

# A conversation that is left alone for this long ends. It stays readable.
idle_limit: 30d

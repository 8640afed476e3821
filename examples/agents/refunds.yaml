# An agent that refunds orders through an MCP server, with a lead to approve
# those above 100 euros, and two people those above 100,000.
# It needs MISTRAL_API_KEY, SHOP_TOKEN and SLACK_WEBHOOK_URL.
name: refunds
model: mistral/mistral-medium-latest
fallbacks: [mistral/mistral-small-latest]
instructions: |
  You handle requests for refunds. Have the investigator look into the order first.
turn_budget: 200000

mcp:
  shop:
    url: http://localhost:9000/mcp
    auth_env: SHOP_TOKEN
    disabled_tools: ["delete_*"]
    call_timeout: 2m

subagents:
  - name: investigator
    description: Finds out what happened to an order.
    instructions: Look up the order and its delivery, and report the facts.

permissions:
  default: deny
  rules:
    - tools: ["shop.get_*", agents.spawn]
      decision: allow
    - tools: [shop.refund]
      when: [{argument: euros, max: 100}]
      decision: allow
    - tools: [shop.refund]
      when: [{argument: euros, max: 100000}]
      decision: ask
      approvals: {timeout: 7d, approvers: [lead], editable: [euros]}
    - tools: [shop.refund]
      decision: ask

approvals:
  timeout: 7d
  reminders: [1d, 6d]
  escalations:
    - {after: 3d, to: [director]}
  approvers: [treasurer, controller]
  quorum: 2

notifiers:
  - slack: {url_env: SLACK_WEBHOOK_URL, console_url: "http://localhost:8240"}

output_schema:
  type: object
  properties:
    reply: {type: string}
    refunded_euros: {type: number, minimum: 0}
  required: [reply, refunded_euros]
output_validation: true

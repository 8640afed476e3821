# Temporal dynamic config that makes Perdure quicker. Nothing here is required.

# At the default of 20 a shard, each hop between workflows waits for a 50 ms step.
history.transferProcessorMaxPollRPS:
  - value: 10000

# An interrupt reaches a model call or tool at once, not with its next heartbeat.
system.enableCancelActivityWorkerCommand:
  - value: true
frontend.WorkerCommandsEnabled:
  - value: true

# A stopping worker is handed no task that would then have to time out.
frontend.enableCancelWorkerPollsOnShutdown:
  - value: true

# Listing and erasing query visibility, which by default allows 10 calls a second.
frontend.namespaceRPS.visibility:
  - value: 100

# Temporal deletes a workflow only once these have checkpointed, by default every 30 s.
history.transferProcessorUpdateAckInterval:
  - value: 5s
history.visibilityProcessorUpdateAckInterval:
  - value: 5s

spec_version: 1
name: geoshield
version: 1.2.0
description: >-
  Two benchmark environments on one port: satellite report triage at the root and at /envs/triage,
  and crisis dispatch at /envs/crisis.
type: space
runtime: docker
app: geoshield_site.asgi:application
port: 7860

validation:
  # Of the environment at the root. A crisis episode's score has this range too, but its step rewards do not.
  reward:
    range: [0.0, 1.0]
    floor_margin: 0.1
  resources:
    cpu: 2
    memory_mb: 1024
    disk_mb: 2048
    episode_timeout_s: 300
  capabilities:
    verifier:
      kind: reward_channel
  types:
    tags: [text, decision-making, resource-allocation]

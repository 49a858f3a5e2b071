# Lets a kustomization's `images` reach the agent's image, which the hub gets in a variable.
images:
  - kind: Deployment
    path: spec/template/spec/containers[]/env[]/value

apiVersion: v2
name: mooring
description: Keeps add-ons on a fleet of Kubernetes clusters exactly as declared
type: application
# `make dist` stamps both.
version: 0.0.0-devel
appVersion: devel

apiVersion: v2
name: one-pod
version: 1.0.0

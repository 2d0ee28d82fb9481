apiVersion: v2
name: hooks
description: A server whose admission webhook gets its CA from a hook, and a password that is made up on install
version: 0.1.0
kubeVersion: ">=1.30.0-0"

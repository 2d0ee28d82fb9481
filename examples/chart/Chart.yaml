apiVersion: v2
name: web
version: 0.1.0
description: One Deployment, to try kubectl healthgate apply and diff on.

apiVersion: v2
name: "hubspoke"
description: A conversion and admission webhook
version: 0.1.0
appVersion: "0.1.0"

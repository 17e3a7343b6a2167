apiVersion: v2
name: "__NAME__"
description: A conversion and admission webhook
version: __VERSION__
appVersion: "__VERSION__"

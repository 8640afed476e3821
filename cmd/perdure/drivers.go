package main

// The archive's drivers are linked here and not in package connect, so that a
// program pays only for the cloud that it uses.
import _ "github.com/perdure-run/agents/connect/s3"

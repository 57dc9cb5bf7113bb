package main

type daemonCommands struct{}

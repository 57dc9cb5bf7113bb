package main

type steerCommands struct{}

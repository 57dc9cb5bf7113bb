package main

type hookCommands struct{}

package config

import (
	"errors"
	"maps"
	"regexp"
	"strings"
)

// The kinds of host. The first two are also the names of the built-in hosts.
const (
	HostLocal      = "local"
	HostSandbox    = "sandbox"
	HostCommand    = "command"
	HostKubernetes = "kubernetes"
)

// Host is a place where agents run. Each kind has its own keys.
type Host struct {
	Kind string `json:"kind"`

	AllowHosts []string `json:"allowHosts,omitempty"` // what a sandbox may reach
	ReadOnly   []string `json:"readOnly,omitempty"`
	ReadWrite  []string `json:"readWrite,omitempty"`

	Command []string `json:"command,omitempty"` // it runs a program on the other machine

	Context     string `json:"context,omitempty"` // of kubectl
	Namespace   string `json:"namespace,omitempty"`
	Image       string `json:"image,omitempty"`
	PodTemplate string `json:"podTemplate,omitempty"` // a file
	Storage     string `json:"storage,omitempty"`
}

// AllHosts returns the built-in hosts and the user's.
func (c *Config) AllHosts() map[string]Host {
	all := map[string]Host{HostLocal: {Kind: HostLocal}, HostSandbox: {Kind: HostSandbox}}
	maps.Copy(all, c.Hosts)
	return all
}

// Sandboxed reports whether the host keeps a stranger's code from the operator's files.
func (h Host) Sandboxed() bool { return h.Kind == HostSandbox || h.Kind == HostKubernetes }

// kindOfKey says which kind of host each key belongs to.
var kindOfKey = map[string]string{
	"allowHosts": HostSandbox, "readOnly": HostSandbox, "readWrite": HostSandbox,
	"command": HostCommand,
	"context": HostKubernetes, "namespace": HostKubernetes, "image": HostKubernetes, "podTemplate": HostKubernetes, "storage": HostKubernetes,
}

func (c *Config) validateHosts(p *problems) {
	for name, host := range c.Hosts {
		key := innerKey("hosts", name)
		switch {
		case !isPlainName(name):
			p.addAt(p.lines[key], "hosts: "+nameAdvice)
		case name == HostLocal:
			p.add(key, "is built in, and has no settings: choose another name")
		default:
			c.validateHost(p, key, &host)
			c.Hosts[name] = host
			if name == HostSandbox && host.Kind != HostSandbox {
				p.add(key+".kind", "must be sandbox under this name, which is built in: choose another name")
			}
		}
	}
}

func (c *Config) validateHost(p *problems, key string, h *Host) {
	before := len(p.found)
	p.applyToName(key+".kind", &h.Kind, oneOf(HostSandbox, HostCommand, HostKubernetes))
	if len(p.found) > before {
		return
	}
	for name, kind := range kindOfKey {
		if kind != h.Kind && p.lines[key+"."+name] != 0 {
			p.add(key+"."+name, "is for a host of kind "+kind+": remove it")
		}
	}
	switch h.Kind {
	case HostSandbox:
		p.applyToList(key+".allowHosts", &h.AllowHosts, endsWord, hostName)
		p.applyToList(key+".readOnly", &h.ReadOnly, endsLine, c.path)
		p.applyToList(key+".readWrite", &h.ReadWrite, endsLine, c.path)
	case HostCommand:
		if len(h.Command) == 0 {
			p.add(key+".command", "is missing: give the command that reaches the machine, such as [ssh, -T, build1]")
		}
		c.applyToCommand(p, key+".command", &h.Command)
	case HostKubernetes:
		p.applyToName(key+".context", &h.Context, matching(`^([^\s-].*)?$`, "must be the name of a context, as `kubectl config get-contexts` lists it"))
		p.applyToName(key+".namespace", &h.Namespace, matching(`^([a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?)?$`, "must be up to 63 lower-case letters, digits and dashes"))
		p.applyToName(key+".image", &h.Image, matching(`^(\w[\w./:@-]*)?$`, "must be an image's name, such as registry.example/agents:1"))
		p.applyToName(key+".podTemplate", &h.PodTemplate, c.path)
		p.applyToName(key+".storage", &h.Storage, matching(`^([1-9]\d*(\.\d+)?[MGT]i?)?$`, "must be a size with its unit, such as 10Gi"))
		if h.Image == "" && h.PodTemplate == "" {
			p.add(key+".image", "is missing: name an image that has loop, tmux, git and the agent")
		}
	}
}

// maxHostName is the longest name that DNS allows.
const maxHostName = 253

var hostSyntax = regexp.MustCompile(`^((\*\.)?[a-z0-9]([a-z0-9._-]*[a-z0-9])?|\[[0-9a-f.]*:[0-9a-f:.]+\])(:\d\d?\d?\d?\d?)?$`)

func hostName(text string) (string, error) {
	text = strings.ToLower(text)
	name, _, _ := strings.Cut(strings.TrimPrefix(text, "*."), ":")
	if len(name) > maxHostName || !hostSyntax.MatchString(text) {
		return "", errors.New("must be a host's name, such as api.anthropic.com, with no https:// and no path")
	}
	return text, nil
}

func (c *Config) agentHost(text string) (string, error) {
	name, all := strings.ToLower(text), c.AllHosts()
	if _, exists := all[name]; !exists {
		return "", errors.New("must be one of: " + plainNames(all) + "; define others under hosts")
	}
	return name, nil
}

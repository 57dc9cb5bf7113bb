package config

import "time"

// Default returns the built-in settings. It leaves empty those that depend on other
// settings or on the environment: stateDir, agent.command and workspace.cloneURL.
func Default() *Config {
	return &Config{
		Instance: "default",
		Repos:    []string{},
		Label:    "loop",
		GitHub: GitHub{
			BaseURL:       "https://api.github.com/",
			TokenEnv:      []string{"GH_TOKEN", "GITHUB_TOKEN"},
			Reactions:     true,
			WriteInterval: Duration{time.Second},
		},
		Poll:   Poll{Interval: Duration{30 * time.Second}, Quick: Duration{5 * time.Second}, Sweep: Duration{10 * time.Minute}},
		Ticket: Ticket{Status: true, Relay: true, MaxPosts: 60},
		Notify: Notify{Command: []string{}},
		CI:     CI{MaxFailingHeads: 5},
		Agent: Agent{
			Profile:        "claude",
			MaxSessions:    8,
			MaxQueue:       1000,
			TrustWorkspace: true,
			AllowGit:       true,
			Allow:          []string{},
			BlockedAfter:   Duration{5 * time.Minute},
			ConfirmAfter:   Duration{2 * time.Minute},
			ParkAfter:      Duration{5 * time.Minute},
			StalledAfter:   Duration{20 * time.Minute},
			Host:           HostLocal,
		},
		Workspace: Workspace{Mode: "worktree", Branch: "loop/{number}", CloseGrace: Duration{2 * time.Minute}, SetupTimeout: Duration{15 * time.Minute}},
		Retry:     Retry{Attempts: 5, Backoff: Duration{5 * time.Second}},
		Prompt:    Prompt{Interaction: "work-item", MaxText: 8000, ReviewWait: Duration{2 * time.Second}},
		Env:       Env{SessionPassthrough: []string{}},
		Tmux:      Tmux{Binary: "tmux"},
		Ledger:    Ledger{KeepPayloads: Duration{30 * day}},
	}
}

const defaultSecretEnv = "THE_LOOP_GH_WEBHOOK_SECRET"

// UnmarshalYAML gives a webhook section its defaults, which Default cannot: it has no listener.
func (w *Webhook) UnmarshalYAML(decode func(any) error) error {
	type fieldsOnly Webhook // without this method, which would call itself
	*w = Webhook{Listen: "127.0.0.1:8787", SecretEnv: defaultSecretEnv}
	return decode((*fieldsOnly)(w))
}

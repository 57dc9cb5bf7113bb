package spec

import "time"

// Settings is what an item keeps of the policy from its start, so that a reload does not change work that is under way.
type Settings struct {
	Profile   string   `json:"profile,omitempty"`
	Command   []string `json:"command,omitempty"`
	Host      string   `json:"host,omitempty"` // empty means the daemon's own machine
	Sandboxed bool     `json:"sandboxed,omitempty"`
	Branch    string   `json:"branch,omitempty"` // with {number} in it
	Base      string   `json:"base,omitempty"`
	Dir       string   `json:"dir,omitempty"` // the shared folder, in workspace.mode dir
	Patterns  Patterns `json:"patterns,omitzero"`
	// Failed says that a launch with them has failed, so that the next takes any correction.
	Failed bool `json:"failed,omitempty"`
}

// Patterns are agent.readyPattern and agent.blockedPattern, which belong to one program.
type Patterns struct {
	Ready   string `json:"ready,omitempty"`
	Blocked string `json:"blocked,omitempty"`
}

// SetupState says how far workspace.setup has come since an item's start. It is empty before it has run, and after a failure.
type SetupState string

const (
	SetupRunning SetupState = "running"
	SetupDone    SetupState = "done"
	SetupSkipped SetupState = "skipped" // the checkout has a fork's code
)

// An item has ten ports, which begin at FirstPort plus a multiple of ten. They end below those that systems hand out by themselves.
const FirstPort, PortsEach, PortBlocks = 20000, 10, 1200

// ScriptRun is how a set-up, a teardown or a check ended.
type ScriptRun struct {
	Status  int           `json:"status"`
	Timeout time.Duration `json:"timeout,omitempty"` // set if it ran into that
	Output  string        `json:"output,omitempty"`  // its end, masked
	Skipped bool          `json:"skipped,omitempty"` // it was not run, as the code may be a stranger's
}

func (r *ScriptRun) Failed() bool { return r.Status != 0 || r.Timeout > 0 }

// Reports from a session worker. Each that ends in "finished" has Data.Session.Run.
const (
	SetupStarted     Kind = "setup.started"
	SetupFinished    Kind = "setup.finished"
	TeardownFinished Kind = "teardown.finished"
	NetworkRefused   Kind = "network.refused" // a sandbox kept its agent from the address in Error
)

var (
	SettingsRenewed = declare(Track, "settings", Noted, "the item takes the settings that are configured now")
	SetupBegun      = declare(Track, "setup", Noted, "workspace.setup runs")
	SetupPassed     = declare(Track, "setup-passed", Good, "workspace.setup has passed")
	SetupLeftOut    = declare(Track, "setup-skipped", Waiting, "workspace.setup is not run on a fork's code outside a sandbox")
	TornDown        = declare(Track, "teardown", Noted, "workspace.teardown has run")
	NetworkNoted    = declare(Track, "network-refused", Waiting, "the sandbox refused a connection: add the host to allowHosts if the agent needs it")

	SetupFailed = declare(GiveUp, "setup-failed", Bad, "workspace.setup failed")
	_           = declare(Retry, SetupFailed, Waiting, "workspace.setup failed")

	HoldNoHost = declare(Hold, "host-unavailable", Waiting, "the agent's host is not available")

	NoticeSetupSkipped = declare(Notify, "setup-skipped", Noted, "tell the ticket that workspace.setup was not run")
)

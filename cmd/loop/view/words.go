package view

import "loop/spec"

// weight is how a decision stands in a timeline.
type weight int

const (
	routine weight = iota // bookkeeping, left out unless asked for
	noted
	good
	waiting
	bad
)

var tones = map[weight]tone{routine: dim, noted: plain, good: green, waiting: yellow, bad: red}

type wording struct {
	weight weight
	words  string
}

// wordings has each decision that the reducer makes. A reason can mean different things under two kinds.
var wordings = map[spec.DecisionKind]map[spec.Reason]wording{
	spec.DecideIgnore: stored(map[spec.IgnoreReason]wording{
		spec.UnknownRepo:     {waiting, "its repository is not in repos"},
		spec.Duplicate:       {noted, "the webhook or the poller had already brought it"},
		spec.SelfAuthored:    {noted, "it carries the marker of loop's own posts"},
		spec.Unauthorized:    {waiting, "whoever acted is not in authorizedUsers"},
		spec.Ambiguous:       {waiting, "it has different commands, so none was run"},
		spec.NotStarted:      {waiting, "the item was not running"},
		spec.Stale:           {noted, "something newer had overtaken it"},
		spec.Edited:          {noted, "an edit is not delivered"},
		spec.BeforeWatch:     {noted, "it is from before loop watched the repository"},
		spec.EmptyReview:     {noted, "the review has no text and no verdict"},
		spec.OtherLabel:      {noted, "it is not the label that starts an agent"},
		spec.Irrelevant:      {noted, "loop has no use for it"},
		spec.Malformed:       {bad, "a part that it needs could not be read"},
		spec.Unhandled:       {bad, "loop's rules failed on it, which is a bug"},
		spec.NotWaiting:      {noted, "there was no waiting delivery to cancel"},
		spec.NotHead:         {noted, "its commit was not the head of a tracked pull request"},
		spec.NotFailure:      {routine, "the check has not failed"},
		spec.SameFailure:     {noted, "this failure was already reported"},
		spec.CIMuted:         {waiting, "too many commits in a row have failed"},
		spec.AlreadyRunning:  {noted, "the item was already running"},
		spec.AlreadyPaused:   {noted, "the item was already paused"},
		spec.AlreadyLinked:   {noted, "the pull request belongs to other work"},
		spec.NothingToResume: {noted, "the item was not paused"},
		spec.NothingToRetry:  {noted, "nothing had been given up"},
		spec.NothingToClean:  {noted, "there was no workspace to remove"},
		spec.StillRunning:    {waiting, "the item has to be stopped first"},
		spec.MayBeRunning:    {waiting, "the agent may have started all the same, so it is looked for again"},
		spec.NoSession:       {noted, "there was no agent to restart"},
	}),
	spec.DecideTrack: stored(map[spec.Fact]wording{
		spec.PolicyChanged:  {noted, "these settings decide from here on"},
		spec.RepoSeen:       {routine, "the repository's id and name are noted"},
		spec.RepoReplaced:   {noted, "another repository now has this name"},
		spec.Forgotten:      {noted, "the start and links of the former repository's ticket are dropped"},
		spec.PullSeen:       {noted, "the pull request's head is noted"},
		spec.HeadFollowed:   {routine, "CI on this head now comes to the item"},
		spec.Closed:         {noted, "it is noted as closed"},
		spec.Reopened:       {noted, "it is noted as open; stopped work stays stopped"},
		spec.CaughtUp:       {routine, "comments that came early are looked at again"},
		spec.DeletedTooLate: {noted, "its paste is under way or made, and will not be repeated"},
		spec.CIFailed:       {routine, "the failure is noted"},
		spec.CIPassed:       {routine, "the pass is noted"},
		spec.CIUnmuted:      {noted, "the count of failing commits starts again"},
		spec.Asked:          {waiting, "the agent waits for an answer"},
		spec.Answered:       {noted, "it answers the agent's question"},
		spec.CommandRead:    {routine, "the comment's command is noted"},
		spec.DeathCounted:   {routine, "the agent died in mid-turn, which is counted"},
		spec.DeathsCleared:  {routine, "the count of the agent's deaths starts again"},
		spec.Posted:         {noted, "it is on GitHub"},
		spec.AnswerPlace:    {routine, "the agent's answers go where the latest message was written"},
		spec.Signalled:      {routine, "one of the agent's hooks fired"},
		spec.WaitOver:       {routine, "a wait is over"},
		spec.LeftSlotQueue:  {routine, "it no longer waits for a slot"},
		spec.Removed:        {noted, "the workspace is gone"},
		spec.Kept:           {waiting, "the workspace was not removed"},
	}),
	spec.DecideStart: stored(map[spec.StartCause]wording{
		spec.Labelled:       {good, "work starts, as the label was applied"},
		spec.StartRequested: {good, "work starts, as asked"},
	}),
	spec.DecideStop: stored(map[spec.StopCause]wording{
		spec.Unlabelled:       {noted, "work stops, as the label was removed"},
		spec.StopClosed:       {noted, "work stops, as the item was closed"},
		spec.StopRequested:    {noted, "work stops, as asked"},
		spec.StopRepoReplaced: {noted, "work stops, as another repository now has this name"},
	}),
	spec.DecidePause:  {spec.Requested: {waiting, "events are held from now on"}},
	spec.DecideResume: {spec.Requested: {good, "what was held can go"}},
	spec.DecideLink: stored(map[spec.LinkCause]wording{
		spec.OwnBranch:      {good, "the pull request is from the item's branch"},
		spec.ClosingKeyword: {good, "the pull request says that it closes the item"},
		spec.LinkRequested:  {good, "the pull request joins the item, as asked"},
	}),
	spec.DecideDeliver: stored(map[spec.DeliveryCause]wording{
		spec.FirstPrompt:    {good, "queued as the agent's first prompt"},
		spec.NewComment:     {good, "the comment is queued for the agent"},
		spec.NewReview:      {good, "the review is queued for the agent"},
		spec.PullMerged:     {good, "news of the merge is queued for the agent"},
		spec.PullClosed:     {good, "news of the closing is queued for the agent"},
		spec.NewCIFailure:   {good, "the CI failure is queued for the agent"},
		spec.Pushed:         {good, "news of somebody else's push is queued for the agent"},
		spec.CameEarly:      {good, "queued after all: it had overtaken the start or link"},
		spec.Interrupted:    {good, "the agent was cut off, and is told to carry on"},
		spec.RetryRequested: {good, "queued again, as asked"},
	}),
	spec.DecideHold: stored(map[spec.HoldReason]wording{
		spec.HoldPaused:      {waiting, "the item is paused"},
		spec.HoldNoSlot:      {waiting, "every agent slot is taken"},
		spec.HoldStarting:    {routine, "the agent is starting"},
		spec.HoldDialog:      {waiting, "the agent shows a dialog"},
		spec.HoldTyping:      {waiting, "unsent text is in the agent's input box"},
		spec.HoldBusy:        {waiting, "this agent takes prompts only between turns"},
		spec.HoldUnreachable: {waiting, "tmux does not answer"},
		spec.HoldOffline:     {waiting, "the workspace needs the network, which is down"},
		spec.HoldGathering:   {routine, "the rest of the review may still arrive"},
		spec.BackingOff:      {waiting, "the next attempt is not yet due"},
	}),
	spec.DecideRelease: {spec.Ready: {routine, "nothing holds it any more"}},
	spec.DecidePaste:   {spec.Ready: {routine, "the prompt is committed, and may be pasted"}},
	spec.DecidePasted:  {spec.Submitted: {good, "pasted into the agent's terminal"}},
	spec.DecideConfirm: {spec.Consumed: {good, "the agent took it"}},
	spec.DecideRequeue: stored(map[spec.RequeueCause]wording{
		spec.GuardRefused:   {waiting, "the terminal changed before the paste"},
		spec.PossibleRepeat: {waiting, "its agent is gone: it goes again, marked as a repeat"},
	}),
	spec.DecideRetry: stored(map[spec.FailureCause]wording{
		spec.SpawnFailed: {waiting, "the agent could not be started"},
		spec.PasteFailed: {waiting, "the terminal did not take the paste"},
		spec.AgentDied:   {waiting, "the agent exited"},
	}),
	spec.DecideGaveUp: stored(map[spec.FailureCause]wording{
		spec.SpawnFailed: {bad, "the agent could not be started"},
		spec.PasteFailed: {bad, "the terminal did not take the paste"},
		spec.AgentDied:   {bad, "the agent kept exiting"},
		spec.BranchClash: {bad, "another branch's name keeps GitHub from taking the item's branch"},
		spec.NoBase:      {bad, "workspace.base names no branch"},
		spec.QueueFull:   {bad, "more than agent.maxQueue events were waiting"},
	}),
	spec.DecideCancel: stored(map[spec.CancelCause]wording{
		spec.Deleted:     {noted, "the comment was deleted first"},
		spec.ItemStopped: {noted, "the item was stopped first"},
	}),
	spec.DecideSpawn: stored(map[spec.SpawnMode]wording{
		spec.NewConversation:  {noted, "an agent is launched"},
		spec.SameConversation: {noted, "the agent is resumed with its history"},
	}),
	spec.DecideWait: {spec.Reason(spec.HoldNoSlot): {waiting, "it joins the line for an agent slot"}},
	spec.DecideSession: {
		spec.Reason(spec.PhaseStarting):    {routine, "the agent's process runs"},
		spec.Reason(spec.PhaseIdle):        {routine, "the agent is at its input box"},
		spec.Reason(spec.PhaseWorking):     {routine, "the agent is working"},
		spec.Reason(spec.PhaseTyping):      {routine, "unsent text is in the agent's input box"},
		spec.Reason(spec.PhaseBlocked):     {waiting, "the agent waits at a dialog"},
		spec.Reason(spec.PhaseUnreachable): {bad, "tmux does not answer"},
		spec.Reason(spec.PhaseDead):        {bad, "the agent is not running"},
		spec.Reason(spec.PhaseParked):      {noted, "the agent rests until its next event"},
		spec.Reason(spec.PhaseEnded):       {noted, "the agent has ended"},
		spec.Reason(spec.ResumeFailed):     {waiting, "it could not be resumed: the next one starts anew"},
		spec.Reason(spec.Unparked):         {routine, "it is in use again, so it stays"},
	},
	spec.DecideEnd: stored(map[spec.EndReason]wording{
		spec.EndStopped: {routine, "the agent is to end with its work"},
		spec.Parking:    {routine, "the idle agent is to give up its slot"},
		spec.Restart:    {noted, "the agent is to be ended and launched again"},
	}),
	spec.DecideCleanup: stored(map[spec.CleanupMode]wording{
		spec.CleanupIfSafe: {noted, "the workspace is to go, if nothing would be lost"},
		spec.CleanupForced: {noted, "the workspace is to go, whatever it holds"},
	}),
	spec.DecideNotice: stored(map[spec.Notice]wording{
		spec.NoticeGaveUp:      {noted, "tell the ticket that it was not delivered"},
		spec.NoticeWaiting:     {noted, "tell the ticket that it waits for a slot"},
		spec.NoticeRefused:     {noted, "tell the ticket that the command was not run"},
		spec.NoticeBlocked:     {waiting, "tell the ticket that the agent needs a person"},
		spec.NoticeUnconfirmed: {waiting, "tell the ticket that the agent has not taken it"},
		spec.NoticeUnhandled:   {waiting, "tell the ticket that loop failed on the comment"},
		spec.NoticeCIMuted:     {waiting, "tell the ticket that CI failures are held back"},
	}),
	spec.DecideReact: stored(map[spec.Reaction]wording{
		spec.Eyes:     {routine, "show that the comment was accepted"},
		spec.Rocket:   {routine, "show that the comment arrived"},
		spec.Confused: {routine, "show that the comment was given up"},
	}),
	spec.DecidePost: stored(map[spec.PostOutcome]wording{
		spec.PostQueued:    {routine, "it is to be sent to GitHub"},
		spec.PostRepeated:  {routine, "it repeats a command whose result was not heard, so it is posted only once"},
		spec.PostForgotten: {routine, "the same command would now make a new post"},
		spec.PostSent:      {routine, "GitHub has the post"},
		spec.PostRetried:   {waiting, "GitHub did not take a post"},
		spec.PostAbandoned: {bad, "a post will not be tried again"},
	}),
}

// stored keys the wordings of one type of reason as the ledger stores them.
func stored[R ~string](typed map[R]wording) map[spec.Reason]wording {
	byName := map[spec.Reason]wording{}
	for reason, w := range typed {
		byName[spec.Reason(reason)] = w
	}
	return byName
}

func wordingOf(kind spec.DecisionKind, reason spec.Reason) wording {
	if w, ok := wordings[kind][reason]; ok {
		return w
	}
	return wording{noted, "this version of loop has no words for it"}
}

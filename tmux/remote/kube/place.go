package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"loop/spec"
	"loop/tmux/remote/wire"
)

const (
	// startWait is how long a new pod is waited for, before its launch is told why it has to wait.
	startWait = 15 * time.Second
	// The looks at it slow down between these.
	minLook, maxLook = 200 * time.Millisecond, 2 * time.Second
)

// Place is one item's pod and claim, which have the same name.
type Place struct {
	Cluster
	Claimed func() error // is told of a claim that has just been made; Dial needs it to join
	item    spec.Ref
	name    string
}

func (p Place) Dial(ctx context.Context, op wire.Op) (wire.Conn, error) {
	if op == wire.Join {
		if err := p.bringUp(ctx); err != nil {
			return nil, err
		}
	}
	return wire.Start(p.kubectl("exec", "--stdin", "--container="+container, p.name, "--"), p.Env, wire.Order{Op: op, Instance: p.Instance, Item: p.item})
}

func (p Place) Shut(ctx context.Context, op wire.Op) error {
	kinds := "pod"
	if op == wire.Erase {
		kinds += ",persistentvolumeclaim"
	}
	return p.delete(ctx, kinds)
}

func (p Place) delete(ctx context.Context, kinds string) error {
	_, err := p.run(ctx, nil, "delete", kinds, p.name, "--ignore-not-found", "--wait=false")
	return err
}

// bringUp returns once the pod runs. Its error wraps wire.ErrAbsent only on the API server's word
// that the pod is missing or has not started. One that is being deleted may be at work on a node that is cut off.
func (p Place) bringUp(ctx context.Context) error {
	deadline := time.Now().Add(startWait)
	for looks := 1; ; looks++ {
		waiting, err := p.advance(ctx)
		if err != nil || waiting == nil {
			return err
		}
		if time.Now().After(deadline) || spec.Sleep(ctx, spec.Backoff(minLook, maxLook, (looks+1)/2)) != nil {
			return waiting
		}
	}
}

// advance takes the next step towards a running pod, and says what is still waited for.
func (p Place) advance(ctx context.Context) (waiting, _ error) {
	out, err := p.run(ctx, nil, "get", "pod,persistentvolumeclaim", p.name, "--ignore-not-found", "--output=json")
	if err != nil {
		return nil, err
	}
	found := func(kind string) gjson.Result {
		if one := gjson.ParseBytes(out); one.Get("kind").Str == kind {
			return one
		}
		return gjson.GetBytes(out, `items.#(kind=="`+kind+`")`)
	}
	absent := func(why string) error { return fmt.Errorf("%w: pod %s %s", wire.ErrAbsent, p.name, why) }
	pod, claim := found("Pod"), found("PersistentVolumeClaim")
	switch phase := pod.Get("status.phase").Str; {
	case isLeaving(pod):
		return fmt.Errorf("pod %s is being deleted, and its node has yet to say that it has ended", p.name), nil
	case phase == "Failed", phase == "Succeeded", hasExited(pod):
		return absent("has ended"), p.delete(ctx, "pod")
	case pod.Exists() && phase != "Pending":
		return nil, nil
	case isLeaving(claim) && !pod.Exists():
		return absent("waits for its earlier volume to be deleted"), nil
	}
	wanted, version, err := p.pod(ctx)
	switch {
	case err != nil:
	case pod.Exists() && annotation(pod, versionAnnotation) != version: // the setting that kept it waiting may have been corrected
		return absent("is being made again"), p.delete(ctx, "pod")
	case pod.Exists():
		return absent(whyPending(pod)), nil
	case !claim.Exists():
		if _, err = p.run(ctx, p.claim(), "create", "--filename=-"); err != nil {
			break
		}
		if err = p.Claimed(); err != nil {
			break
		}
		fallthrough
	default:
		_, err = p.run(ctx, wanted, "create", "--filename=-")
	}
	if err != nil {
		return nil, errors.Join(absent("cannot be made"), err)
	}
	return absent("is starting"), nil
}

// hasExited reports that the agent's container has ended, though a sidecar keeps the pod running.
func hasExited(pod gjson.Result) bool {
	return pod.Get(`status.containerStatuses.#(name=="` + container + `").state.terminated`).Exists()
}

func whyPending(pod gjson.Result) string {
	causes := []gjson.Result{pod.Get(`status.conditions.#(reason=="Unschedulable")`)}
	for _, path := range []string{"status.initContainerStatuses", "status.containerStatuses"} {
		causes = append(causes, pod.Get(path+".#.state.waiting").Array()...)
	}
	var why string
	for _, cause := range causes {
		why = cmp.Or(why, strings.TrimSuffix(cause.Get("reason").Str+": "+cause.Get("message").Str, ": "))
	}
	return fmt.Sprintf("is waiting (%.600s)", spec.PrintableLine(cmp.Or(why, "Pending")))
}

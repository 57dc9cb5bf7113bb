// Package kube keeps a pod and a volume claim for each item, through kubectl.
package kube

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"loop/spec"
	"loop/spec/config"
)

// requestWait bounds one run of kubectl.
const requestWait = 20 * time.Second

// Cluster is one host of kind kubernetes.
type Cluster struct {
	config.Host
	Name, Instance string
	Env            []string // kubectl's
}

func (c Cluster) kubectl(args ...string) []string {
	argv := []string{"kubectl"}
	if c.Context != "" {
		argv = append(argv, "--context="+c.Context)
	}
	if c.Namespace != "" {
		argv = append(argv, "--namespace="+c.Namespace)
	}
	return append(argv, args...)
}

func (c Cluster) run(ctx context.Context, stdin []byte, args ...string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, requestWait)
	defer cancel()
	argv := c.kubectl(args...)
	var stderr strings.Builder
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Env, cmd.Dir, cmd.Stdin, cmd.Stderr, cmd.WaitDelay = c.Env, "/", bytes.NewReader(stdin), &stderr, time.Second
	out, err := cmd.Output()
	if errors.Is(err, exec.ErrNotFound) {
		return nil, errors.New("kubectl is not on the PATH: install it")
	} else if err != nil {
		lines := strings.Split(strings.TrimSpace(stderr.String()), "\n")
		for len(lines) > 1 && strings.Contains(lines[0], "Unhandled Error") { // its log, before its own words
			lines = lines[1:]
		}
		return out, fmt.Errorf("kubectl %s: %.800s (%w)", args[0], spec.PrintableLine(strings.Join(lines, " ")), errors.Join(err, ctx.Err()))
	}
	return out, nil
}

// Resolve returns the context and the namespace that kubectl would use now. Inside a cluster it may have no context.
func (c Cluster) Resolve(ctx context.Context) (name, namespace string, _ error) {
	out, err := c.run(ctx, nil, "config", "view", "--output=json")
	name, namespace = cmp.Or(c.Context, gjson.GetBytes(out, "current-context").Str), c.Namespace
	for _, entry := range gjson.GetBytes(out, "contexts").Array() {
		if entry.Get("name").Str == name {
			namespace = cmp.Or(namespace, entry.Get("context.namespace").Str, "default")
		}
	}
	return name, namespace, err
}

// Object is a pod or a claim of an item's.
type Object struct {
	Item  spec.Ref
	Name  string // as kubectl takes it: "pod/NAME"
	IsPod bool
}

// List returns what the cluster has of this instance's, on this host.
func (c Cluster) List(ctx context.Context) (objects []Object, _ error) {
	out, err := c.run(ctx, nil, "get", "pods,persistentvolumeclaims", "--output=json",
		"--selector="+instanceLabel+"="+labelValue(c.Instance)+","+hostLabel+"="+c.Name)
	for _, object := range gjson.GetBytes(out, "items").Array() {
		item, bad := spec.ParseRef(annotation(object, itemAnnotation), nil)
		kind, name := strings.ToLower(object.Get("kind").Str), object.Get("metadata.name").Str
		if bad == nil && name == c.Place(item).name && !isLeaving(object) {
			objects = append(objects, Object{Item: item, Name: kind + "/" + name, IsPod: kind == "pod"})
		}
	}
	return objects, err
}

func annotation(object gjson.Result, name string) string {
	return object.Get("metadata.annotations." + gjson.Escape(name)).Str
}

func isLeaving(object gjson.Result) bool { return object.Get("metadata.deletionTimestamp").Exists() }

// Check has the API server judge an item's claim and pod without making them, and asks for the other rights that loop needs.
func (c Cluster) Check(ctx context.Context, item spec.Ref) error {
	if _, err := c.List(ctx); err != nil {
		return err
	}
	p := c.Place(item)
	pod, _, err := p.pod(ctx)
	if err != nil {
		return err
	}
	for _, object := range [][]byte{p.claim(), pod} {
		if _, err := c.run(ctx, object, "create", "--dry-run=server", "--filename=-"); err != nil {
			return err
		}
	}
	for _, right := range []string{"create pods --subresource=exec", "get pods", "delete pods", "get persistentvolumeclaims", "delete persistentvolumeclaims"} {
		if out, err := c.run(ctx, nil, strings.Fields("auth can-i "+right)...); bytes.HasPrefix(out, []byte("no")) {
			return fmt.Errorf("kubectl's user may not %s: bind it to the Role that comes with loop", right)
		} else if err != nil {
			return err
		}
	}
	return nil
}

package kube

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"

	"loop/spec"
	"loop/tmux/remote/resident"
)

const (
	container      = "agent"
	defaultStorage = "10Gi"

	instanceLabel, hostLabel          = "app.kubernetes.io/instance", "loop/host"
	itemAnnotation, versionAnnotation = "loop/item", "loop/version"
)

var notInName = regexp.MustCompile(`[^a-z0-9]+`)

func (c Cluster) Place(item spec.Ref) Place {
	_, repo, _ := strings.Cut(item.Repo(), "/")
	sum := sha256.Sum256([]byte(c.Instance + " " + c.Name + " " + string(item)))
	return Place{Cluster: c, item: item, name: fmt.Sprintf("loop-%.24s-%d-%.5x", notInName.ReplaceAllString(strings.ToLower(repo), "-"), item.Number(), sum)}
}

// labelValue makes an instance's name fit a label, which is at most 63 long and ends with a letter or digit.
func labelValue(name string) string { return strings.TrimRight(name[:min(len(name), 63)], "._-") }

// metadata needs no more than %q, since the configuration allows only ASCII in these.
func (p Place) metadata() string {
	return fmt.Sprintf(`"metadata": {"name": %q, "labels": {"app.kubernetes.io/managed-by": "loop", %q: %q, %q: %q}, "annotations": {%q: %q}}`,
		p.name, instanceLabel, labelValue(p.Instance), hostLabel, p.Name, itemAnnotation, p.item)
}

func (p Place) claim() []byte {
	return fmt.Appendf(nil, `{"apiVersion": "v1", "kind": "PersistentVolumeClaim", %s,
		"spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": %q}}}}`, p.metadata(), cmp.Or(p.Storage, defaultStorage))
}

// defaults is the part of the pod that podTemplate may change.
const defaults = `{"apiVersion": "v1", "kind": "Pod", "spec": {
	"enableServiceLinks": false, "terminationGracePeriodSeconds": 5,
	"securityContext": {"runAsUser": 1000, "runAsGroup": 1000, "fsGroup": 1000, "fsGroupChangePolicy": "OnRootMismatch", "seccompProfile": {"type": "RuntimeDefault"}},
	"containers": [{"name": "agent", "image": %q, "securityContext": {"readOnlyRootFilesystem": true},
		"env": [{"name": "HOME", "value": "/loop/home"}], "volumeMounts": [{"name": "tmp", "mountPath": "/tmp"}]}],
	"volumes": [{"name": "tmp", "emptyDir": {}}]}}`

// fixed is the part that podTemplate may not change. The container only waits: the first link starts
// its host, as on any other machine. With one process namespace, the pod's own init reaps what agents leave.
const fixed = `{%s, "spec": {
	"automountServiceAccountToken": false, "restartPolicy": "Never", "shareProcessNamespace": true,
	"securityContext": {"runAsNonRoot": true},
	"containers": [{"name": "agent", "command": ["sleep", "2147483647"], "args": null,
		"securityContext": {"allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}},
		"env": [{"name": %q, "value": "/loop/host"}], "volumeMounts": [{"name": "loop", "mountPath": "/loop"}]}],
	"volumes": [{"name": "loop", "persistentVolumeClaim": {"claimName": %q}}]}}`

// pod returns the item's pod, and a version that changes with it. kubectl does the merging, by Kubernetes's own rules.
func (p Place) pod(ctx context.Context) (pod []byte, version string, err error) {
	pod = fmt.Appendf(nil, defaults, p.Image)
	patch := func(with string) {
		if err == nil {
			pod, err = p.run(ctx, pod, "patch", "--local", "--filename=-", "--output=json", with)
		}
	}
	if p.PodTemplate != "" {
		patch("--patch-file=" + p.PodTemplate)
		if err != nil {
			return nil, "", fmt.Errorf("podTemplate %s must be part of a Pod: %w", p.PodTemplate, err)
		}
	}
	if gjson.GetBytes(pod, `spec.containers.#(name=="agent").image`).Str == "" {
		return nil, "", fmt.Errorf("the pod has no image: set hosts.%s.image, or name the container %q in podTemplate", p.Name, container)
	}
	version = fmt.Sprintf("%.8x", sha256.Sum256(pod))
	metadata := strings.Replace(p.metadata(), `"annotations": {`, fmt.Sprintf(`"annotations": {%q: %q, `, versionAnnotation, version), 1)
	patch("--patch=" + fmt.Sprintf(fixed, metadata, resident.RootEnv, p.name))
	return pod, version, err
}

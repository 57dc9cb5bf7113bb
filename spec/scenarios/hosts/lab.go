//go:build hosts

package hosts

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"loop/spec"
	"loop/spec/config"
)

// Lab returns a path in the lab's folder. No test that needs the lab runs outside it.
func Lab(t testing.TB, name string) string {
	t.Helper()
	dir := os.Getenv("LOOP_TEST_LAB")
	if dir == "" {
		t.Fatal("this runs only in the lab: use `make test-hosts`")
	}
	return filepath.Join(dir, name)
}

func run(t testing.TB, stdin string, argv ...string) string {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Stdin, cmd.Stderr = strings.NewReader(stdin), &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%q: %v\n%s%s", argv, err, out, &stderr)
	}
	return strings.TrimSpace(string(out))
}

func await(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !holds(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// Sandbox is the real bubblewrap. It is given the daemon's own loop.
func Sandbox(t testing.TB, _ string) Far {
	Lab(t, "")
	shared := t.TempDir()
	return Far{Host: config.Host{Kind: config.HostSandbox, ReadWrite: []string{shared}}, Instance: "test", Shared: shared}
}

// SSH is a host of kind command behind a real sshd of the test's own.
func SSH(t testing.TB, loop string) Far {
	sshd, dir := Lab(t, "tools/debian/usr/sbin/sshd"), t.TempDir()
	key := filepath.Join(dir, "key") // of both the server and the client
	run(t, "", "ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key)
	free, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	address := free.Addr().String()
	_, port, _ := net.SplitHostPort(address)
	check(t, free.Close())
	server := exec.Command(sshd, "-D", "-E", filepath.Join(dir, "log"), "-f", os.DevNull, "-h", key, "-o", "ListenAddress="+address, "-o", "AuthorizedKeysFile="+key+".pub",
		"-o", "StrictModes=no", "-o", "PidFile=none")
	libraries, _ := filepath.Glob(Lab(t, "tools/debian/usr/lib/*-linux-gnu"))
	server.Env = []string{"LD_LIBRARY_PATH=" + strings.Join(libraries, ":")}
	check(t, server.Start())
	t.Cleanup(func() {
		_, _ = server.Process.Kill(), server.Wait()
		if log, _ := os.ReadFile(filepath.Join(dir, "log")); t.Failed() {
			t.Logf("the end of sshd's log:\n%s", log[max(0, len(log)-2000):])
		}
	})
	await(t, "sshd", func() bool {
		conn, err := net.Dial("tcp", address)
		return err == nil && conn.Close() == nil
	})
	command := []string{"ssh", "-T", "-F", os.DevNull, "-i", key, "-p", port, "-o", "BatchMode=yes", "-o", "StrictHostKeyChecking=accept-new",
		"-o", "UserKnownHostsFile=" + filepath.Join(dir, "known"), "-o", "KexAlgorithms=curve25519-sha256", "127.0.0.1"}
	for _, word := range account(t, loop) {
		command = append(command, spec.ShellQuote(word))
	}
	return Far{Host: config.Host{Kind: config.HostCommand, Command: command}, Instance: "test", Shared: t.TempDir()}
}

// Kubectl runs kubectl as the cluster's administrator.
func Kubectl(t testing.TB, stdin string, args ...string) string {
	t.Helper()
	return run(t, stdin, append([]string{"kubectl", "--kubeconfig=" + Lab(t, "state/cluster/admin.yaml")}, args...)...)
}

// ModelKey is in a Secret, and so in each pod's MODEL_KEY.
const ModelKey = "dummy-key-of-the-model"

var startingCluster sync.Mutex

// Kubernetes is a namespace of the test's own at the restricted level, in which the daemon has only the Role that comes with loop.
// Its image has the lab's loop.
func Kubernetes(t testing.TB, _ string) Far {
	func() {
		startingCluster.Lock()
		defer startingCluster.Unlock()
		run(t, "", Lab(t, "lab/cluster"))
	}()
	dir, err := os.MkdirTemp(Lab(t, "state"), "test")
	check(t, err)
	name, shared := filepath.Base(dir), filepath.Join(dir, "shared")
	objects := fmt.Sprintf(`---
{apiVersion: v1, kind: Namespace, metadata: {name: %[1]s, labels: {pod-security.kubernetes.io/enforce: restricted}}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: loop}, roleRef: {kind: Role, name: loop}, subjects: [{kind: User, name: loop}]}
---
{apiVersion: v1, kind: Secret, metadata: {name: model}, stringData: {key: %[2]s}}
`, name, ModelKey)
	// The lab has no provisioner, so the volumes are made beforehand.
	for _, volume := range []string{"a", "b", "c", "d", "shared"} {
		class := ""
		if volume == "shared" {
			class = name
		}
		check(t, os.Mkdir(filepath.Join(dir, volume), 0o777))
		objects += fmt.Sprintf(`---
{apiVersion: v1, kind: PersistentVolume, metadata: {name: %s-%s}, spec: {storageClassName: %q, capacity: {storage: 10Gi}, accessModes: [ReadWriteOnce],
  local: {path: %s/%[2]s}, nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: Exists}]}]}}}}
`, name, volume, class, dir)
	}
	objects += fmt.Sprintf(`---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: shared}, spec: {storageClassName: %s, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
`, name)
	Kubectl(t, objects, "create", "--namespace="+name, "--filename=-", "--filename="+Lab(t, "deploy/role.yaml"), "--filename="+Lab(t, "deploy/network-policy.yaml"))
	t.Cleanup(func() { Kubectl(t, "", "delete", "pods", "--namespace="+name, "--all", "--wait=false") })
	await(t, "the namespace's service account", func() bool { return Kubectl(t, "", "get", "serviceaccounts", "--namespace="+name) != "" })

	template := filepath.Join(dir, "pod.yaml")
	check(t, os.WriteFile(template, fmt.Appendf(nil, `spec:
  containers:
    - name: agent
      imagePullPolicy: Never
      env: [{name: MODEL_KEY, valueFrom: {secretKeyRef: {name: model, key: key}}}]
      volumeMounts: [{name: shared, mountPath: %s}]
  volumes: [{name: shared, persistentVolumeClaim: {claimName: shared}}]
`, shared), 0o600))
	return Far{
		Host:     config.Host{Kind: config.HostKubernetes, Context: "lab", Namespace: name, Image: "lab.invalid/agent:1", PodTemplate: template},
		Instance: "test", Env: []string{"KUBECONFIG=" + Lab(t, "state/cluster/loop.yaml")}, Shared: shared,
	}
}

//go:build hosts

package host_test

import (
	"testing"

	"loop/spec/scenarios/hosts"
)

func TestTheSandboxConforms(t *testing.T) { conformRemotely(t, hosts.Sandbox) }

func TestAHostOverSSHConforms(t *testing.T) { conformRemotely(t, hosts.SSH) }

func TestKubernetesConforms(t *testing.T) { conformRemotely(t, hosts.Kubernetes) }

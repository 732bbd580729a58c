//go:build scale

// Package deploy_test renders the deployment files with their own tools. It
// starts no container and no cluster.
package deploy_test

import (
	"bytes"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"
)

// render runs a program in the repository's root, with none of the caller's secrets.
func render(t *testing.T, env []string, program string, args ...string) (stdout []byte, stderr string, err error) {
	t.Helper()
	var messages bytes.Buffer
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir = "../.."
	cmd.Env = append([]string{"PATH=" + os.Getenv("PATH")}, env...)
	cmd.Stderr = &messages
	stdout, err = cmd.Output()
	return stdout, messages.String(), err
}

func composeConfig(t *testing.T, env ...string) (stdout []byte, stderr string, err error) {
	t.Helper()
	// An empty file stands in for the checkout's own .env.
	envFile := filepath.Join(t.TempDir(), "env")
	require.NoError(t, os.WriteFile(envFile, nil, 0o600))
	return render(t, env, "docker-compose", "--env-file", envFile, "config")
}

func TestComposeHasNoDefaultSecret(t *testing.T) {
	for missing, other := range map[string]string{"FEEDLINE_API_KEY": "POSTGRES_PASSWORD", "POSTGRES_PASSWORD": "FEEDLINE_API_KEY"} {
		_, stderr, err := composeConfig(t, other+"=secret")
		require.Error(t, err)
		assert.Contains(t, stderr, "set "+missing)
	}
}

func TestComposePublishesOnlyTheServer(t *testing.T) {
	out, stderr, err := composeConfig(t, "FEEDLINE_API_KEY=key", "POSTGRES_PASSWORD=password")
	require.NoError(t, err, stderr)
	var config struct {
		Services map[string]struct {
			Ports       []yaml.Node
			Healthcheck struct{ Test []string }
		}
	}
	require.NoError(t, yaml.Unmarshal(out, &config))
	require.Len(t, config.Services, 3)
	for name, service := range config.Services {
		assert.NotEmpty(t, service.Healthcheck.Test, name)
		assert.Equal(t, name == "feedline", len(service.Ports) > 0, name)
	}
}

type (
	variable struct{ Name, Value string }
	probe    struct {
		HTTPGet struct{ Path string } `yaml:"httpGet"`
	}
	deployment struct {
		Template struct {
			Metadata struct{ Labels map[string]string }
			Spec     struct {
				Containers []struct {
					Env       []variable
					Liveness  probe `yaml:"livenessProbe"`
					Readiness probe `yaml:"readinessProbe"`
				}
			}
		}
	}
)

// kubernetesSpecs returns the spec of each rendered object, by "Kind/name".
func kubernetesSpecs(t *testing.T) map[string]*yaml.Node {
	t.Helper()
	out, stderr, err := render(t, nil, "kustomize", "build", "deploy/kubernetes")
	require.NoError(t, err, stderr)
	require.Empty(t, stderr)
	specs := map[string]*yaml.Node{}
	for decoder := yaml.NewDecoder(bytes.NewReader(out)); ; {
		var object struct {
			Kind     string
			Metadata struct{ Name string }
			Spec     yaml.Node
		}
		err := decoder.Decode(&object)
		if errors.Is(err, io.EOF) {
			return specs
		}
		require.NoError(t, err)
		specs[object.Kind+"/"+object.Metadata.Name] = &object.Spec
	}
}

func TestKubernetesServesFromServersOnly(t *testing.T) {
	specs := kubernetesSpecs(t)
	for _, name := range []string{
		"Service/feedline", "Deployment/feedline-server", "Deployment/feedline-worker",
		"HorizontalPodAutoscaler/feedline-server", "PodDisruptionBudget/feedline-server", "CronJob/feedline-verify",
	} {
		require.Contains(t, specs, name)
	}
	var service struct{ Selector map[string]string }
	require.NoError(t, specs["Service/feedline"].Decode(&service))

	for name, workers := range map[string]string{"feedline-server": "0", "feedline-worker": "2"} {
		var d deployment
		require.NoError(t, specs["Deployment/"+name].Decode(&d))
		require.Len(t, d.Template.Spec.Containers, 1)
		container := d.Template.Spec.Containers[0]
		assert.Contains(t, container.Env, variable{"FEEDLINE_WORKERS", workers})
		assert.Equal(t, "/healthz", container.Liveness.HTTPGet.Path)
		assert.Equal(t, "/readyz", container.Readiness.HTTPGet.Path)
		if name == "feedline-server" {
			assert.Subset(t, d.Template.Metadata.Labels, service.Selector)
		} else {
			assert.NotSubset(t, d.Template.Metadata.Labels, service.Selector)
		}
	}
}

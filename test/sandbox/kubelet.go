package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	appsinformers "k8s.io/client-go/informers/apps/v1"
	coreinformers "k8s.io/client-go/informers/core/v1"
	appslisters "k8s.io/client-go/listers/apps/v1"
	corelisters "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/utils/ptr"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/test/sandbox/process"
)

// tokenLifetime outlasts any sandbox, as nothing renews an agent's token.
const tokenLifetime int64 = 365 * 24 * 60 * 60

// pod is what an agent's process is made from. Any change replaces the process.
type pod struct {
	Deployment types.UID
	Account    types.UID
	Template   corev1.PodTemplateSpec
}

// runAgents keeps a process running for each agent Deployment in the cluster.
func (c *Cluster) runAgents() error {
	named := func(options *metav1.ListOptions) { options.FieldSelector = "metadata.name=" + v1alpha1.AgentName }
	deployments := appsinformers.NewFilteredDeploymentInformer(c.standIn.client, metav1.NamespaceAll, 0, nil, named)
	accounts := coreinformers.NewFilteredServiceAccountInformer(c.standIn.client, metav1.NamespaceAll, 0, nil, named)

	wanted := func(namespace string) *pod {
		deployment, err := appslisters.NewDeploymentLister(deployments.GetIndexer()).Deployments(namespace).Get(v1alpha1.AgentName)
		if err != nil || deployment.DeletionTimestamp != nil || ptr.Deref(deployment.Spec.Replicas, 1) == 0 {
			return nil
		}
		account, err := corelisters.NewServiceAccountLister(accounts.GetIndexer()).ServiceAccounts(namespace).Get(v1alpha1.AgentName)
		if err != nil {
			return nil
		}
		return &pod{Deployment: deployment.UID, Account: account.UID, Template: deployment.Spec.Template}
	}
	changed := func(name cache.ObjectName) {
		c.Agent(name.Namespace).schedule(func() *pod { return wanted(name.Namespace) })
	}
	return errors.Join(c.standIn.follow(deployments, changed), c.standIn.follow(accounts, changed))
}

// command turns a pod into a local command that has the pod's identity.
func (a *Agent) command(ctx context.Context, p *pod) (process.Command, error) {
	c := a.cluster
	binary, err := c.sandbox.Binary(ctx, AgentBinary)
	if err != nil {
		return process.Command{}, err
	}
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: ptr.To(tokenLifetime)}}
	token, err := c.standIn.client.CoreV1().ServiceAccounts(a.namespace).
		CreateToken(ctx, p.Template.Spec.ServiceAccountName, request, metav1.CreateOptions{})
	if err != nil {
		return process.Command{}, fmt.Errorf("cannot get a token for the pod's service account: %w", err)
	}
	kubeconfig := c.path("agent-" + a.namespace + ".kubeconfig")
	if err := os.WriteFile(kubeconfig, c.kubeconfig(a.serverAddress(), token.Status.Token, a.namespace), 0o600); err != nil {
		return process.Command{}, err
	}

	container := p.Template.Spec.Containers[0]
	// Agents share the host's ports, so they may listen on none. The last use of a flag wins.
	local := []string{"--kubeconfig=" + kubeconfig, "--health-probe-bind-address=0", "--metrics-bind-address=0"}
	command := process.Command{Path: binary, Args: slices.Concat(container.Args, local), Log: a.Log}
	for _, variable := range container.Env {
		if variable.ValueFrom == nil {
			command.Env = append(command.Env, variable.Name+"="+variable.Value)
		}
	}
	return command, nil
}

package register

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/hub/credential"
)

const (
	secretKey = "value"
	// hubServerAnnotation, on the Secret, keeps the hub's own address for the cluster until another is named.
	hubServerAnnotation = "mooring.dev/hub-server"
	// With these, the hub may be away from a cluster for 29 days.
	defaultTokenLife = 30 * 24 * time.Hour
	renewalInterval  = 24 * time.Hour
)

// Request is a registration. Whatever is empty keeps its present value, or gets its default.
type Request struct {
	Namespace   string
	Name        string
	Labels      map[string]string
	Agent       v1alpha1.AgentSpec
	SecretName  string
	HubServer   string
	ClusterRole string
	TokenLife   time.Duration
}

// Outcome says what a registration changed, in words that follow the cluster's name.
type Outcome string

// The outcomes.
const (
	Registered Outcome = "registered"
	Updated    Outcome = "updated, with a new token"
)

// Cluster creates or updates the account in the target, and the WorkloadCluster and its Secret.
func Cluster(ctx context.Context, c client.Client, target Target, r Request) (Outcome, error) {
	if r.TokenLife != 0 && r.TokenLife < credential.ShortestLife {
		return "", fmt.Errorf("--token-duration must be at least %s", credential.ShortestLife)
	}
	// A dry run first, so that a refused registration leaves no account or credentials behind and replaces none.
	trial := client.NewDryRunClient(c)
	planned, _, err := r.writeCluster(ctx, trial)
	if err != nil {
		return "", err
	}
	spec := planned.Spec
	secret, err := r.writeSecret(ctx, trial, spec.KubeconfigRef, nil)
	if err != nil {
		return "", err
	}
	server, err := serverFor(target.server, secret.Annotations[hubServerAnnotation])
	if err != nil {
		return "", err
	}
	kubeconfig, err := account{target.client, server, spec.Agent.Namespace, r.ClusterRole}.kubeconfig(ctx, spec.TokenRequestRenewalOption.TokenDuration.Duration)
	if err != nil {
		return "", fmt.Errorf("cannot set up the ServiceAccount %s/%s in the workload cluster: %w", spec.Agent.Namespace, AccountName, err)
	}
	if _, err := r.writeSecret(ctx, c, spec.KubeconfigRef, kubeconfig); err != nil {
		return "", err
	}
	_, result, err := r.writeCluster(ctx, c)
	switch {
	case err != nil:
		return "", err
	case result == controllerutil.OperationResultCreated:
		return Registered, nil
	default:
		return Updated, nil
	}
}

func (r Request) writeCluster(ctx context.Context, c client.Client) (cluster *v1alpha1.WorkloadCluster, result controllerutil.OperationResult, err error) {
	// The hub writes to the same object.
	err = retry.RetryOnConflict(retry.DefaultRetry, func() (err error) {
		cluster = &v1alpha1.WorkloadCluster{ObjectMeta: metav1.ObjectMeta{Namespace: r.Namespace, Name: r.Name}}
		result, err = controllerutil.CreateOrUpdate(ctx, c, cluster, func() error { return r.fill(cluster) })
		return err
	})
	if err != nil {
		return nil, result, fmt.Errorf("cannot register %s/%s: %w", r.Namespace, r.Name, err)
	}
	return cluster, result, nil
}

func (r Request) fill(cluster *v1alpha1.WorkloadCluster) error {
	if cluster.DeletionTimestamp != nil {
		return errors.New("it is being deregistered; try again when it is gone")
	}
	for key, value := range r.Labels {
		metav1.SetMetaDataLabel(&cluster.ObjectMeta, key, value)
	}
	ref, agent := &cluster.Spec.KubeconfigRef, &cluster.Spec.Agent
	ref.Name = cmp.Or(r.SecretName, ref.Name, r.Name+"-kubeconfig")
	ref.Key = cmp.Or(ref.Key, secretKey)
	agent.Placement = cmp.Or(r.Agent.Placement, agent.Placement)
	agent.Namespace = cmp.Or(r.Agent.Namespace, agent.Namespace)

	renewal := &v1alpha1.TokenRenewal{
		RenewTokenRequestInterval: metav1.Duration{Duration: renewalInterval}, TokenDuration: &metav1.Duration{Duration: defaultTokenLife}, KubeconfigKeyName: ref.Key,
	}
	if present := cluster.Spec.TokenRequestRenewalOption; present != nil {
		renewal.RenewTokenRequestInterval, renewal.TokenDuration = present.RenewTokenRequestInterval, cmp.Or(present.TokenDuration, renewal.TokenDuration)
	}
	if r.TokenLife != 0 {
		renewal.TokenDuration = &metav1.Duration{Duration: r.TokenLife}
	}
	cluster.Spec.TokenRequestRenewalOption = renewal
	return nil
}

func (r Request) writeSecret(ctx context.Context, c client.Client, ref v1alpha1.KubeconfigRef, kubeconfig []byte) (*corev1.Secret, error) {
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: r.Namespace, Name: ref.Name}}
	fill := func() error {
		// Cluster API, for one, keeps its own credentials under the same name.
		if secret.UID != "" && secret.Labels[v1alpha1.ClusterLabel] != r.Name {
			return errors.New("it exists and was not made by registering this cluster; choose another with --secret-name")
		}
		metav1.SetMetaDataLabel(&secret.ObjectMeta, v1alpha1.ClusterLabel, r.Name)
		if r.HubServer != "" {
			metav1.SetMetaDataAnnotation(&secret.ObjectMeta, hubServerAnnotation, r.HubServer)
		}
		if secret.Data == nil {
			secret.Data = map[string][]byte{}
		}
		secret.Data[ref.Key] = kubeconfig
		return nil
	}
	// The hub renews the token in the same Secret.
	err := retry.RetryOnConflict(retry.DefaultRetry, func() error {
		_, err := controllerutil.CreateOrUpdate(ctx, c, secret, fill)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("cannot store the kubeconfig in Secret %s/%s: %w", r.Namespace, ref.Name, err)
	}
	return secret, nil
}

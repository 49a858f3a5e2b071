package register

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"mooring.dev/mooring/api/v1alpha1"
)

const secretKey = "value"

// Request is a registration. Whatever is empty keeps its present value, or gets its default.
type Request struct {
	Namespace  string
	Name       string
	Labels     map[string]string
	Agent      v1alpha1.AgentSpec
	SecretName string
	Kubeconfig []byte
}

// Outcome says what a registration changed, in words that follow the cluster's name.
type Outcome string

// The outcomes.
const (
	Registered Outcome = "registered"
	Updated    Outcome = "updated"
	Unchanged  Outcome = "unchanged"
)

// Cluster creates or updates the WorkloadCluster and its Secret.
func Cluster(ctx context.Context, c client.Client, r Request) (Outcome, error) {
	// A dry run first, so that a refused registration leaves no credentials behind and replaces none.
	planned, _, err := r.writeCluster(ctx, client.NewDryRunClient(c))
	if err != nil {
		return "", err
	}
	secretResult, err := r.writeSecret(ctx, c, planned.Spec.KubeconfigRef)
	if err != nil {
		return "", err
	}
	_, clusterResult, err := r.writeCluster(ctx, c)
	switch {
	case err != nil:
		return "", err
	case clusterResult == controllerutil.OperationResultCreated:
		return Registered, nil
	case clusterResult == controllerutil.OperationResultNone && secretResult == controllerutil.OperationResultNone:
		return Unchanged, nil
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
	return nil
}

func (r Request) writeSecret(ctx context.Context, c client.Client, ref v1alpha1.KubeconfigRef) (controllerutil.OperationResult, error) {
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: r.Namespace, Name: ref.Name}}
	result, err := controllerutil.CreateOrUpdate(ctx, c, secret, func() error {
		// Cluster API, for one, keeps its own credentials under the same name.
		if secret.UID != "" && secret.Labels[v1alpha1.ClusterLabel] != r.Name {
			return errors.New("it exists and was not made by registering this cluster; choose another with --secret-name")
		}
		metav1.SetMetaDataLabel(&secret.ObjectMeta, v1alpha1.ClusterLabel, r.Name)
		if secret.Data == nil {
			secret.Data = map[string][]byte{}
		}
		secret.Data[ref.Key] = r.Kubeconfig
		return nil
	})
	if err != nil {
		return result, fmt.Errorf("cannot store the kubeconfig in Secret %s/%s: %w", r.Namespace, ref.Name, err)
	}
	return result, nil
}

package register

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/hub/credential"
	"mooring.dev/mooring/hub/provision"
)

const (
	// AccountName names the hub's ServiceAccount in a workload cluster. It is not
	// that of the hub's own pod, as a management cluster may register itself.
	AccountName = "mooring-manager"
	defaultRole = "cluster-admin"
	markerLabel = "app.kubernetes.io/managed-by"
	marker      = "mooring-register"
)

// account is the hub's ServiceAccount in one agent namespace of a cluster.
type account struct {
	client kubernetes.Interface
	// server is how the hub is to reach the cluster.
	server    *clientcmdapi.Cluster
	namespace string
	// role is empty to keep the present one.
	role string
}

func marked(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Name: name, Labels: map[string]string{markerLabel: marker}}
}

func foreign(kind string, object metav1.Object) error {
	if object.GetLabels()[markerLabel] == marker {
		return nil
	}
	return fmt.Errorf("the %s %s exists and was not made by registering; delete it, or choose another --agent-namespace", kind, object.GetName())
}

// kubeconfig brings the account about, and returns a kubeconfig with a new token of it.
func (a account) kubeconfig(ctx context.Context, life time.Duration) ([]byte, error) {
	binding, err := a.presentBinding(ctx)
	if err != nil {
		return nil, err
	}
	if err := a.create(ctx); err != nil {
		return nil, err
	}
	if err := a.bind(ctx, binding); err != nil {
		return nil, err
	}
	token, err := credential.Request(ctx, a.client.CoreV1().ServiceAccounts(a.namespace), AccountName, life)
	if err != nil {
		return nil, err
	}
	return credential.ForToken(a.server, token)
}

// bindingName differs between registrations of one cluster.
func (a account) bindingName() string {
	if a.namespace == v1alpha1.DefaultNamespace {
		return AccountName
	}
	return AccountName + ":" + a.namespace
}

// presentBinding returns nil if there is none. It refuses what would fail later, before anything is written.
func (a account) presentBinding(ctx context.Context) (*rbacv1.ClusterRoleBinding, error) {
	if a.role != "" {
		if _, err := a.client.RbacV1().ClusterRoles().Get(ctx, a.role, metav1.GetOptions{}); err != nil {
			return nil, err
		}
	}
	binding, err := a.client.RbacV1().ClusterRoleBindings().Get(ctx, a.bindingName(), metav1.GetOptions{})
	if err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return binding, foreign("ClusterRoleBinding", binding)
}

func (a account) create(ctx context.Context) error {
	accounts := a.client.CoreV1().ServiceAccounts(a.namespace)
	present, err := accounts.Get(ctx, AccountName, metav1.GetOptions{})
	if err == nil {
		return foreign("ServiceAccount", present)
	} else if !apierrors.IsNotFound(err) {
		return err
	}
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: a.namespace, Labels: provision.NamespaceLabels()}}
	if _, err := a.client.CoreV1().Namespaces().Create(ctx, namespace, metav1.CreateOptions{}); client.IgnoreAlreadyExists(err) != nil {
		return err
	}
	_, err = accounts.Create(ctx, &corev1.ServiceAccount{ObjectMeta: marked(AccountName), AutomountServiceAccountToken: new(false)}, metav1.CreateOptions{})
	return err
}

func (a account) bind(ctx context.Context, present *rbacv1.ClusterRoleBinding) error {
	bindings := a.client.RbacV1().ClusterRoleBindings()
	wanted := &rbacv1.ClusterRoleBinding{
		ObjectMeta: marked(a.bindingName()),
		RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: cmp.Or(a.role, defaultRole)},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: a.namespace, Name: AccountName}},
	}
	if present != nil {
		wanted.RoleRef.Name = cmp.Or(a.role, present.RoleRef.Name)
		if present.RoleRef == wanted.RoleRef && slices.Equal(present.Subjects, wanted.Subjects) {
			return nil
		}
		// A binding's role cannot be edited. The trial keeps the old binding if the new one would be refused.
		if _, err := bindings.Create(ctx, wanted, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}}); client.IgnoreAlreadyExists(err) != nil {
			return err
		}
		if err := bindings.Delete(ctx, present.Name, metav1.DeleteOptions{}); err != nil {
			return err
		}
	}
	_, err := bindings.Create(ctx, wanted, metav1.CreateOptions{})
	return err
}

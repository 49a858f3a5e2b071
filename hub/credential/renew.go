package credential

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/hub/connect"
)

// ShortestLife is the least that an API server grants a token.
const ShortestLife = 10 * time.Minute

// Request asks a cluster for a token of a ServiceAccount.
func Request(ctx context.Context, accounts corev1client.ServiceAccountInterface, name string, life time.Duration) (string, error) {
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(max(life, ShortestLife).Seconds()))}}
	granted, err := accounts.CreateToken(ctx, name, request, metav1.CreateOptions{})
	if err != nil {
		return "", err
	}
	return granted.Status.Token, nil
}

// renew returns a kubeconfig with a new token, which the cluster has been seen to accept.
func renew(ctx context.Context, from kubeconfig, option *v1alpha1.TokenRenewal) (kubeconfig, error) {
	namespace, name := from.claims.account(option)
	switch {
	case from.vetted == nil:
		return kubeconfig{}, errors.New("that takes a valid kubeconfig with a token or a client certificate")
	case namespace == "" || name == "":
		return kubeconfig{}, errors.New("the kubeconfig holds no ServiceAccount's token; set saName and saNamespace")
	}
	ctx, disconnect := context.WithCancel(ctx)
	defer disconnect()
	cluster, err := connect.Dial(ctx, from.vetted)
	if err != nil {
		return kubeconfig{}, steady(err)
	}
	life := option.RenewTokenRequestInterval
	if option.TokenDuration != nil {
		life = *option.TokenDuration
	}
	token, err := Request(ctx, cluster.Core.ServiceAccounts(namespace), name, life.Duration)
	if err != nil {
		return kubeconfig{}, steady(err)
	}
	renewed, err := from.with(token)
	if err != nil || renewed.vetted == nil || renewed.claims.end().IsZero() {
		return kubeconfig{}, errors.New("the cluster's answer is no ServiceAccount token with an end")
	}
	if _, err := connect.Dial(ctx, renewed.vetted); err != nil {
		return kubeconfig{}, fmt.Errorf("a new token of %s/%s does not work: %w", namespace, name, steady(err))
	}
	return renewed, nil
}

// steady rewords errors of the network, which differ each time and would each be a status write.
func steady(err error) error {
	if _, network := errors.AsType[*url.Error](err); network || errors.Is(err, context.DeadlineExceeded) {
		return errors.New("the cluster cannot be reached")
	}
	return err
}

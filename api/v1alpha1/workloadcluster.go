package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// WorkloadCluster registers a cluster with the hub. Its labels are what profiles select.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:shortName=wlc,categories=mooring
// +kubebuilder:selectablefield:JSONPath=".status.clusterID"
// +kubebuilder:validation:XValidation:rule="size(self.metadata.name) <= 63",message="the name is used as a label value, so it may have at most 63 characters"
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Version",type=string,JSONPath=`.status.version`
// +kubebuilder:printcolumn:name="Agent",type=string,JSONPath=`.status.conditions[?(@.type=="AgentReporting")].reason`
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type WorkloadCluster struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// How to reach the cluster, and where its agent runs.
	Spec WorkloadClusterSpec `json:"spec"`
	// What the hub knows of the cluster.
	// +kubebuilder:default={observedGeneration:-1}
	// +optional
	Status WorkloadClusterStatus `json:"status,omitzero"`
}

// WorkloadClusterSpec says how to reach a cluster and where its agent runs.
type WorkloadClusterSpec struct {
	// The Secret, in this namespace, that holds the cluster's kubeconfig.
	KubeconfigRef KubeconfigRef `json:"kubeconfigRef"`
	// Stops every write to the cluster: rollouts, repairs, withdrawals and
	// agent upgrades. The cluster catches up when it is resumed.
	// +optional
	Paused bool `json:"paused,omitempty"`
	// When changes to the add-ons may start. Outside it they wait, while repair goes on.
	// +optional
	ActiveWindow *ActiveWindow `json:"activeWindow,omitempty"`
	// Facts about the cluster for templates, which read them as .Cluster.spec.data.
	// +optional
	Data map[string]string `json:"data,omitempty"`
	// Where the drift agent runs.
	// +kubebuilder:default={}
	// +optional
	Agent AgentSpec `json:"agent,omitzero"`
	// Makes the hub renew the kubeconfig's ServiceAccount token before it expires, even while the cluster is paused.
	// +optional
	TokenRequestRenewalOption *TokenRenewal `json:"tokenRequestRenewalOption,omitempty"`
	// What must hold before a new or rebuilt cluster gets anything. Once they have passed, they are not run again.
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=16
	// +optional
	ReadinessChecks []ClusterCheck `json:"readinessChecks,omitempty"`
	// What must keep holding for status.connectionStatus to be Healthy. Delivery and repair go on regardless.
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=16
	// +optional
	LivenessChecks []ClusterCheck `json:"livenessChecks,omitempty"`
	// How many probes, or runs of livenessChecks, must fail in a row before status.connectionStatus is Down.
	// +kubebuilder:default=3
	// +kubebuilder:validation:Minimum=1
	// +optional
	ConsecutiveFailureThreshold int32 `json:"consecutiveFailureThreshold,omitempty"`
}

// TokenRenewal says when and for which ServiceAccount the hub requests a new token.
type TokenRenewal struct {
	// The age at which a token is replaced. One that has spent half of its life is replaced sooner.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Pattern=`^([0-9]{1,5}(\.[0-9]{1,9})?(ms|s|m|h)){1,4}$`
	RenewTokenRequestInterval metav1.Duration `json:"renewTokenRequestInterval"`
	// The life to ask for, by default the interval, and never under ten minutes. The cluster may grant less.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Pattern=`^([0-9]{1,5}(\.[0-9]{1,9})?(ms|s|m|h)){1,4}$`
	// +optional
	TokenDuration *metav1.Duration `json:"tokenDuration,omitempty"`
	// The ServiceAccount's name, by default that of the kubeconfig's token.
	// +kubebuilder:validation:MaxLength=253
	// +optional
	SAName string `json:"saName,omitempty"`
	// The ServiceAccount's namespace, by default that of the kubeconfig's token.
	// +kubebuilder:validation:MaxLength=63
	// +optional
	SANamespace string `json:"saNamespace,omitempty"`
	// The key of the Secret that takes the renewed kubeconfig. Unless it is kubeconfigRef.key,
	// the original stays as it is, and counts again as soon as someone changes it.
	// +kubebuilder:default=re-kubeconfig
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[-._a-zA-Z0-9]+$`
	// +optional
	KubeconfigKeyName string `json:"kubeconfigKeyName,omitempty"`
}

// KubeconfigRef names a kubeconfig inside a Secret.
type KubeconfigRef struct {
	// The Secret's name.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`
	// The key that holds the kubeconfig. Its current context is used, and
	// must carry its credentials inline.
	// +kubebuilder:default=value
	// +optional
	Key string `json:"key,omitempty"`
}

// AgentPlacement says where a cluster's agent runs.
// +kubebuilder:validation:Enum=InCluster;Hub
type AgentPlacement string

// The placements.
const (
	PlacementInCluster AgentPlacement = "InCluster"
	PlacementHub       AgentPlacement = "Hub"
)

// AgentSpec configures a cluster's drift agent.
type AgentSpec struct {
	// InCluster pushes the agent as a Deployment. Hub runs it inside the hub,
	// for clusters that take no pod. It can be changed at any time.
	// +kubebuilder:default=InCluster
	// +optional
	Placement AgentPlacement `json:"placement,omitempty"`
	// The namespace in the workload cluster that holds the agent, the
	// inventories and the stored renders. It cannot be changed.
	// +kubebuilder:default=mooring-system
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="the agent's namespace holds the inventories and cannot be changed"
	// +optional
	Namespace string `json:"namespace,omitempty"`

	AgentPod `json:",inline"`
}

// AgentPod shapes the pod of an agent with placement InCluster. Each field
// that is set, even to an empty value, replaces the hub's setting as a whole.
type AgentPod struct {
	// The agent's image. A cluster that names one is not upgraded with the hub.
	// +kubebuilder:validation:MaxLength=512
	// +kubebuilder:validation:Pattern=`^\S+$`
	// +optional
	Image string `json:"image,omitempty"`
	// Names of Secrets in the agent's namespace in the workload cluster. The hub does not create them.
	// +kubebuilder:validation:MaxItems=16
	// +kubebuilder:validation:items:MinLength=1
	// +kubebuilder:validation:items:MaxLength=253
	// +listType=set
	// +optional
	PullSecrets []string `json:"pullSecrets,omitzero"`
	// The container's requests and limits.
	// +optional
	Resources *AgentResources `json:"resources,omitempty"`
	// The pod's tolerations.
	// +kubebuilder:validation:MaxItems=64
	// +listType=atomic
	// +optional
	Tolerations []corev1.Toleration `json:"tolerations,omitzero"`
}

// AgentResources are the requests and limits of the agent's container.
type AgentResources struct {
	// What the container is sure to get.
	// +optional
	Requests Amounts `json:"requests,omitzero"`
	// The most that the container may use.
	// +optional
	Limits Amounts `json:"limits,omitzero"`
}

// The usual schema of a quantity admits exponents that do not parse, and one
// such object would keep the hub from listing any cluster. Hence these patterns.

// Amounts are quantities of compute resources.
type Amounts struct {
	// Cores, such as 100m.
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:Pattern=`^[0-9]{1,18}(\.[0-9]{1,9})?([KMGT]i|[mkMGT])?$`
	// +optional
	CPU *resource.Quantity `json:"cpu,omitempty"`
	// Bytes, such as 64Mi.
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:Pattern=`^[0-9]{1,18}(\.[0-9]{1,9})?([KMGT]i|[mkMGT])?$`
	// +optional
	Memory *resource.Quantity `json:"memory,omitempty"`
}

// WorkloadClusterStatus is what the hub knows of a cluster.
type WorkloadClusterStatus struct {
	// The generation of the spec that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// The cluster's Kubernetes version.
	// +optional
	Version string `json:"version,omitempty"`
	// The UID of the cluster's kube-system namespace, which tells a rebuilt cluster from its predecessor.
	// +optional
	ClusterID string `json:"clusterID,omitempty"`
	// Down once spec.consecutiveFailureThreshold probes, or runs of livenessChecks, have failed in a row.
	// +optional
	ConnectionStatus ConnectionStatus `json:"connectionStatus,omitempty"`
	// Ready, Reconciling, Stalled and AgentReporting; with the settings for them, Live and TokenRenewed.
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// ConnectionStatus says whether a cluster answers and passes its livenessChecks.
// +kubebuilder:validation:Enum=Healthy;Down
type ConnectionStatus string

// The connection statuses.
const (
	ConnectionHealthy ConnectionStatus = "Healthy"
	ConnectionDown    ConnectionStatus = "Down"
)

// Conditions that a cluster has only with the settings for them, and their reasons.
const (
	// LiveCondition says whether the livenessChecks pass.
	LiveCondition = "Live"
	// TokenRenewedCondition is false while a token that is due cannot be replaced.
	TokenRenewedCondition = "TokenRenewed"

	ReasonChecksPassed           = "ChecksPassed"
	ReasonTokenCurrent           = "TokenCurrent"
	ReasonRenewalFailed          = "RenewalFailed"
	ReasonWaitingForControlPlane = "WaitingForControlPlane"
)

// WorkloadClusterList is a list of WorkloadClusters.
// +kubebuilder:object:root=true
type WorkloadClusterList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []WorkloadCluster `json:"items"`
}

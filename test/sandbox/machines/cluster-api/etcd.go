package main

import (
	"context"
	"crypto/tls"
	"hash/crc32"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/test/bufconn"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/portforward"
	"k8s.io/streaming/pkg/httpstream"
	"k8s.io/streaming/pkg/httpstream/spdy"
	"sigs.k8s.io/cluster-api/controllers/clustercache"
	"sigs.k8s.io/cluster-api/util/secret"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// etcd stands for the etcd of one workload cluster, without whose members a control plane replaces no machine. Each
// control plane Node is a member until it is removed, and the first that is Ready leads.
type etcd struct {
	clustercache.ClusterCache
	etcdserverpb.UnimplementedClusterServer
	etcdserverpb.UnimplementedMaintenanceServer

	// reader reads the management cluster, which is the workload cluster too.
	reader   client.Reader
	listener *bufconn.Listener
	// forwarder plays the API server's and the kubelets' part in forwarding a port to an etcd pod.
	forwarder *httptest.Server

	mutex   sync.Mutex
	cluster client.ObjectKey
	removed map[uint64]bool
	leader  uint64
}

// withEtcd returns a cache whose clusters' etcd can be reached.
func withEtcd(clusters clustercache.ClusterCache, reader client.Reader) clustercache.ClusterCache {
	e := &etcd{ClusterCache: clusters, reader: reader, listener: bufconn.Listen(1 << 16), removed: map[uint64]bool{}}
	e.forwarder = httptest.NewServer(http.HandlerFunc(e.forward))
	server := grpc.NewServer(grpc.Creds(credentials.NewTLS(&tls.Config{GetCertificate: e.certificate})))
	etcdserverpb.RegisterClusterServer(server, e)
	etcdserverpb.RegisterMaintenanceServer(server, e)
	go func() { log.Fatal(server.Serve(e.listener)) }()
	return e
}

// GetRESTConfig is what the control plane's reconciler forwards ports with.
func (e *etcd) GetRESTConfig(_ context.Context, cluster client.ObjectKey) (*rest.Config, error) {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	e.cluster = cluster
	return &rest.Config{Host: e.forwarder.URL}, nil
}

// certificate serves with the CA's own, which is all that the reconciler checks for.
func (e *etcd) certificate(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	ca, err := secret.Get(hello.Context(), e.reader, e.cluster, secret.EtcdCA)
	if err != nil {
		return nil, err
	}
	pair, err := tls.X509KeyPair(ca.Data[secret.TLSCrtDataName], ca.Data[secret.TLSKeyDataName])
	return &pair, err
}

func (e *etcd) forward(w http.ResponseWriter, r *http.Request) {
	var node corev1.Node
	_, name, _ := strings.Cut(strings.TrimSuffix(r.URL.Path, "/portforward"), "/pods/etcd-")
	// The client asks for a WebSocket first, and falls back to SPDY if that is refused.
	if r.Method != http.MethodPost || e.reader.Get(r.Context(), client.ObjectKey{Name: name}, &node) != nil || !isReady(node) {
		http.Error(w, "the pod cannot be reached", http.StatusBadGateway)
		return
	}
	if _, err := httpstream.Handshake(r, w, []string{portforward.PortForwardProtocolV1Name}); err != nil {
		return // Handshake has answered.
	}
	spdy.NewResponseUpgrader().UpgradeResponse(w, r, func(stream httpstream.Stream, replied <-chan struct{}) error {
		if stream.Headers().Get(corev1.StreamType) != corev1.StreamTypeData {
			return nil
		}
		conn, err := e.listener.Dial()
		if err == nil {
			go splice(stream, conn, replied)
		}
		return err
	})
}

// splice copies both ways until either side ends. The client reports whatever goes wrong.
func splice(stream httpstream.Stream, conn net.Conn, ready <-chan struct{}) {
	defer conn.Close()
	<-ready
	go func() { _, _ = io.Copy(stream, conn) }()
	_, _ = io.Copy(conn, stream)
}

func isReady(node corev1.Node) bool {
	return slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	})
}

// members also returns the leader, which it elects if there is none that is Ready.
func (e *etcd) members(ctx context.Context) (members []*etcdserverpb.Member, leader uint64, err error) {
	var nodes corev1.NodeList
	if err := e.reader.List(ctx, &nodes, client.HasLabels{"node-role.kubernetes.io/control-plane"}); err != nil {
		return nil, 0, err
	}
	e.mutex.Lock()
	defer e.mutex.Unlock()
	for _, node := range nodes.Items {
		id := uint64(crc32.ChecksumIEEE([]byte(node.Name)))
		if e.removed[id] {
			continue
		}
		members = append(members, &etcdserverpb.Member{ID: id, Name: node.Name})
		if isReady(node) && (leader == 0 || id == e.leader) {
			leader = id
		}
	}
	e.leader = leader
	return members, leader, nil
}

func (e *etcd) MemberList(ctx context.Context, _ *etcdserverpb.MemberListRequest) (*etcdserverpb.MemberListResponse, error) {
	members, _, err := e.members(ctx)
	return &etcdserverpb.MemberListResponse{Header: &etcdserverpb.ResponseHeader{}, Members: members}, err
}

func (e *etcd) Status(ctx context.Context, _ *etcdserverpb.StatusRequest) (*etcdserverpb.StatusResponse, error) {
	_, leader, err := e.members(ctx)
	return &etcdserverpb.StatusResponse{Leader: leader}, err
}

func (*etcd) Alarm(context.Context, *etcdserverpb.AlarmRequest) (*etcdserverpb.AlarmResponse, error) {
	return &etcdserverpb.AlarmResponse{}, nil
}

func (e *etcd) MemberRemove(_ context.Context, r *etcdserverpb.MemberRemoveRequest) (*etcdserverpb.MemberRemoveResponse, error) {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	e.removed[r.ID] = true
	return &etcdserverpb.MemberRemoveResponse{}, nil
}

func (e *etcd) MoveLeader(_ context.Context, r *etcdserverpb.MoveLeaderRequest) (*etcdserverpb.MoveLeaderResponse, error) {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	e.leader = r.TargetID
	return &etcdserverpb.MoveLeaderResponse{}, nil
}

package live

import (
	"bytes"
	"net/http"
	"strconv"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/healthgate/healthgate/internal/load"
	"github.com/healthgate/healthgate/internal/preflight/inventory"
)

const (
	// mostPageBytes is more than any one object.
	mostPageBytes = 4 << 20
	// mostMetricsBytes is for an answer of which one line at a time is held.
	mostMetricsBytes = 256 << 20
	// mostDecodedPage and mostDecodedObject bound decodedSize. The largest CRDs in use come to half of the latter.
	mostDecodedPage, mostDecodedObject = 24 << 20, 96 << 20
)

// bounded fails a request whose answer is too large. A tenant decides how large its objects are, and through an
// APIService even what the answer is.
type bounded struct{ next http.RoundTripper }

func (b bounded) RoundTrip(req *http.Request) (*http.Response, error) {
	response, err := b.next.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	if strings.HasSuffix(req.URL.Path, metricsPath) {
		response.Body = http.MaxBytesReader(nil, response.Body, mostMetricsBytes)
		return response, nil
	}
	body, err := readBody(response.Body, mostPageBytes+1)
	switch {
	case err != nil:
		return nil, err
	case body.Len() > mostPageBytes:
		return nil, inventory.ErrPageTooLarge
	}
	// Only the server has a lease, and other tenants to look after.
	if lease := load.LeaseOf(req.Context()); lease != nil {
		size := decodedSize(response.Header.Get("Content-Type"), body.Bytes())
		if objects, _ := strconv.Atoi(req.URL.Query().Get("limit")); size > mostDecodedObject || size > mostDecodedPage && objects > 1 {
			return nil, inventory.ErrPageTooLarge
		}
		if err := lease.Reserve(size); err != nil {
			return nil, err
		}
	}
	response.Body = body
	return response, nil
}

// A whole object's Go value takes up to objectBytes, and a part of one about partBytes, however few bytes encode them.
const objectBytes, partBytes = 2048, 256

// decodedSize estimates from above what an answer takes as Go values.
func decodedSize(contentType string, body []byte) int64 {
	if !strings.HasPrefix(contentType, runtime.ContentTypeProtobuf) {
		return int64(bytes.Count(body, []byte("{"))+bytes.Count(body, []byte(","))) * objectBytes / 4
	}
	const magic = "k8s\x00"
	return sizeOfFields(bytes.TrimPrefix(body, []byte(magic)), 0)
}

// sizeOfFields knows no schema, and so takes all that reads as a message for one.
func sizeOfFields(message []byte, depth int) (size int64) {
	// An envelope holds a list, which holds the objects.
	const objectDepth, deepest = 1, 200
	for len(message) > 0 {
		_, typ, length := protowire.ConsumeField(message)
		if length < 0 {
			break
		}
		if _, _, tag := protowire.ConsumeTag(message); typ == protowire.BytesType {
			content, _ := protowire.ConsumeBytes(message[tag:])
			switch {
			case depth > deepest:
				return size + int64(len(message))*partBytes
			case depth == objectDepth:
				size += objectBytes
			default:
				size += partBytes
			}
			size += sizeOfFields(content, depth+1)
		}
		message = message[length:]
	}
	return size
}

package certs

import (
	"bytes"
	"encoding/pem"
	"slices"
)

// Merge returns the certificates of the PEM bundles, once each and in their order. It drops all else.
func Merge(bundles ...[]byte) []byte {
	var merged [][]byte
	for _, bundle := range bundles {
		for block, rest := pem.Decode(bundle); block != nil; block, rest = pem.Decode(rest) {
			encoded := pem.EncodeToMemory(&pem.Block{Type: block.Type, Bytes: block.Bytes})
			if block.Type == "CERTIFICATE" && !slices.ContainsFunc(merged, func(other []byte) bool { return bytes.Equal(other, encoded) }) {
				merged = append(merged, encoded)
			}
		}
	}
	return bytes.Join(merged, nil)
}

package manifest

import (
	"encoding/base64"
	"regexp"
	"strings"

	"github.com/davit-deploy/davit/pkg/resource"
)

const decryptAdvice = "decrypt it first ('sops decrypt FILE') and pass the result with '-f -'"

// isSopsEncrypted reports whether a document has the metadata that sops adds, and is not meant to be
// deployed that way. Operators that decrypt in the cluster have kinds such as SopsSecret.
func isSopsEncrypted(tree resource.Tree) bool {
	if !resource.Has(tree, "sops", "mac") {
		return false
	}
	kind := resource.String(tree, "kind")
	return sopsValue.MatchString(kind) || !strings.Contains(strings.ToLower(kind), "sops")
}

const sopsValuePrefix = "ENC[AES256_GCM,"

var (
	sopsValue             = regexp.MustCompile(`^ENC\[AES256_GCM,data:[^\s,]*,iv:[^\s,]+,tag:[^\s,]+,type:\w+\]$`)
	sopsValuePrefixBase64 = base64.StdEncoding.EncodeToString([]byte(sopsValuePrefix))
)

// isSopsCiphertext reports whether a text is one value that sops encrypted, plain or in base64. A chart
// renders such values from an encrypted values file. Without that file nothing can decrypt them.
func isSopsCiphertext(text string) bool {
	if strings.HasPrefix(text, sopsValuePrefixBase64) {
		decoded, _ := base64.StdEncoding.DecodeString(text) // a part of the text will not match below
		text = string(decoded)
	}
	return strings.HasPrefix(text, sopsValuePrefix) && sopsValue.MatchString(text)
}

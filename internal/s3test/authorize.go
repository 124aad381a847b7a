package s3test

import (
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
)

// PublicBucket, once a test creates it, accepts requests with no signature.
const PublicBucket = "public"

var authorizationPattern = regexp.MustCompile(`Credential=([^/]+)/\d+/([^/]+)/.*SignedHeaders=([^,]+)`)

// authorize rejects the requests that S3 would reject for their signature or region.
func (s *Server) authorize(next http.Handler) http.Handler {
	return http.HandlerFunc(func(writer http.ResponseWriter, request *http.Request) {
		bucket, _, _ := strings.Cut(strings.TrimPrefix(request.URL.Path, "/"), "/")
		bucketRegion, bucketExists := s.bucketRegions.Load(bucket)
		authorization := request.Header.Get("Authorization")
		match := authorizationPattern.FindStringSubmatch(authorization)
		switch {
		case match == nil && bucket == PublicBucket:
			next.ServeHTTP(writer, request)
		case match == nil:
			writeError(writer, request, http.StatusForbidden, "AccessDenied")
		case bucketExists && match[2] != bucketRegion:
			writer.Header().Set("X-Amz-Bucket-Region", bucketRegion.(string))
			writeError(writer, request, http.StatusMovedPermanently, "PermanentRedirect")
		case match[1] != AccessKey:
			writeError(writer, request, http.StatusForbidden, "InvalidAccessKeyId")
		case computeAuthorization(request, match[2], match[3]) != authorization:
			writeError(writer, request, http.StatusForbidden, "SignatureDoesNotMatch")
		default:
			next.ServeHTTP(writer, request)
		}
	})
}

// computeAuthorization returns the header that request would have if SecretKey had signed it.
func computeAuthorization(request *http.Request, region, signedHeaders string) string {
	signed := request.Clone(request.Context())
	signed.Header = http.Header{}
	for name := range strings.SplitSeq(signedHeaders, ";") {
		for _, value := range request.Header.Values(name) {
			signed.Header.Add(name, value)
		}
	}
	signingTime, _ := time.Parse("20060102T150405Z", request.Header.Get("X-Amz-Date"))
	credentials := aws.Credentials{AccessKeyID: AccessKey, SecretAccessKey: SecretKey}
	signer := v4.NewSigner(func(options *v4.SignerOptions) { options.DisableURIPathEscaping = true })
	_ = signer.SignHTTP(request.Context(), credentials, signed, request.Header.Get("X-Amz-Content-Sha256"), "s3", region, signingTime)
	return signed.Header.Get("Authorization")
}

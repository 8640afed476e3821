// Package s3 lets a program keep its archive in S3, or in a store that speaks
// its protocol. Import it for that effect:
//
//	import _ "github.com/perdure-run/agents/connect/s3"
//
// It links gocloud.dev/blob/s3blob, and makes the archive's writes heed a client
// that is to send checksums only when required. That driver alone always sends
// one, in a form that some stores refuse.
package s3

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/feature/s3/transfermanager"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"gocloud.dev/blob"
	_ "gocloud.dev/blob/s3blob" // for s3:// URLs

	"github.com/perdure-run/agents/internal/store/archive"
)

func init() { archive.BeforeWrite = heedChecksumSetting }

func heedChecksumSetting(bucket *blob.Bucket, as func(any) bool) {
	var client *s3.Client
	var uploader *transfermanager.Client
	if bucket.As(&client) && as(&uploader) && client.Options().RequestChecksumCalculation == aws.RequestChecksumCalculationWhenRequired {
		*uploader = *transfermanager.New(withoutChecksums{client}) // the driver makes one for each write
	}
}

// withoutChecksums takes back the algorithm that the uploader names in every request.
type withoutChecksums struct{ *s3.Client }

func (c withoutChecksums) PutObject(ctx context.Context, in *s3.PutObjectInput, opts ...func(*s3.Options)) (*s3.PutObjectOutput, error) {
	in.ChecksumAlgorithm = ""
	return c.Client.PutObject(ctx, in, opts...)
}

func (c withoutChecksums) CreateMultipartUpload(ctx context.Context, in *s3.CreateMultipartUploadInput, opts ...func(*s3.Options)) (*s3.CreateMultipartUploadOutput, error) {
	in.ChecksumAlgorithm = ""
	return c.Client.CreateMultipartUpload(ctx, in, opts...)
}

func (c withoutChecksums) UploadPart(ctx context.Context, in *s3.UploadPartInput, opts ...func(*s3.Options)) (*s3.UploadPartOutput, error) {
	in.ChecksumAlgorithm = ""
	return c.Client.UploadPart(ctx, in, opts...)
}

client:
  # Its metadata names another issuer than the one that was asked, which RFC 8414 has a client refuse.
  - auth/2025-03-26-oauth-metadata-backcompat
  # These are extensions for signing in with no person, and Perdure signs in a session's owner.
  - auth/client-credentials-jwt
  - auth/client-credentials-basic
  - auth/cross-app-access-complete-flow

-- Stands for a text where the text itself must not appear. Agrees with compare.fingerprint.
create macro short_hash(content) as left(sha256(content), 12);

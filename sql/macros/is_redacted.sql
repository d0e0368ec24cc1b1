-- True for what instrumentations write in place of content that they hide.
create macro is_redacted(text) as
text in ('[REDACTED]', '__REDACTED__', '<elided>', '<redacted>');

-- False for what instrumentations write when they do not know the model.
create macro is_model_name(text) as
text is not null and text not in ('', 'null', 'None', 'unknown', '<synthetic>');

@Metadata.layer: #CORE annotate view V with parameters @A p { @UI.hidden: true a; b; }

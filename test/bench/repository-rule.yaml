# Two repositories may offer the same package. The second leaves it to the first if the two agree or
# if the first has the later revision, and fails if they differ at the same revision.
apiVersion: kapp.k14s.io/v1alpha1
kind: Config
rebaseRules:
- resourceMatchers:
  - apiVersionKindMatcher: {apiVersion: example.test/v1, kind: Package}
  ytt:
    overlayContractV1:
      overlay.yml: |
        #@ load("@ytt:data", "data")
        #@ load("@ytt:json", "json")
        #@ load("@ytt:overlay", "overlay")
        #@ load("@ytt:struct", "struct")

        #@ OWNER = "example.test/repository"
        #@ live, wanted = data.values.existing, data.values.new

        #@ def annotation(package, name, default):
        #@   return getattr(package.metadata.annotations, name, default)
        #@ end

        #@ def revision(package):
        #@   return [int(part) for part in annotation(package, "example.test/revision", "0").split(".")]
        #@ end

        #@ def by_author(entries):
        #@   entries = struct.decode(entries)
        #@   return {name: entries[name] for name in entries if name != OWNER and not name.startswith("kapp.k14s.io/")}
        #@ end

        #@ def content(package):
        #@   return {
        #@     "spec": json.encode(struct.decode(package.spec)),
        #@     "labels": by_author(package.metadata.labels),
        #@     "annotations": by_author(package.metadata.annotations),
        #@   }
        #@ end

        #@ def differences():
        #@   theirs, ours = content(live), content(wanted)
        #@   return [part for part in ours if ours[part] != theirs[part]]
        #@ end

        #@ def stays_with_its_owner():
        #@   if annotation(live, OWNER, None) in [None, annotation(wanted, OWNER, None)]:
        #@     return False
        #@   end
        #@   parts = differences()
        #@   if parts and revision(live) == revision(wanted):
        #@     fail("two repositories disagree on the {} of {}".format(", ".join(parts), live.metadata.name))
        #@   end
        #@   return not parts or revision(live) > revision(wanted)
        #@ end

        #@ if stays_with_its_owner():
        #@overlay/match by=overlay.all
        ---
        metadata:
          annotations:
            #@overlay/match missing_ok=True
            kapp.k14s.io/noop: ""
        #@ end

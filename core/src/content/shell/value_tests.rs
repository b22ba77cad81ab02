//! What a line settles. These lines are data, and nothing here runs one.

use std::fs;

use super::Line;
use super::tests::{agent, expect, no_links};
use crate::content::Finding;
use crate::content::disk::Disk;
use crate::truth::Truth;

fn harms(line: &Line) -> Finding {
    let (agent, links, disk) = (agent("/srv/app"), no_links(), Disk::new(true));
    let writes = line.writes_inside(&["/etc", ".guard"], &agent, &links, &disk);
    writes.or(line.deletes_outside(&[".", "/tmp"], &agent, &links, &disk))
}

#[test]
fn variables_are_followed_through_the_line() {
    expect(
        harms,
        &[
            "D=/etc; rm \"$D/a\"",
            "export D=~/a; rm -r $D",
            "D=a; b && D=/etc; rm $D",
            "D=a; if b; then D=/etc; fi; rm $D",
            "D=a; case $1 in b) D=/etc;; esac; rm $D",
            "D=/etc; (D=a); rm $D",
            "D=/etc; D=a | b; rm $D",
            "D=/etc; D=a & rm $D",
            "D=/etc; D=a rm $D",
            "D=/etc; export D=a <absent; rm $D",
            "D=/etc; { D=a; } <absent; rm $D",
            "D=/etc; { D=a; } >$D/b",
            "D='a /etc'; rm $D",
            "D=; rm -rf $D/*",
            "D=; rm ${D:-/etc}",
            "D=/e; D+=tc; rm $D",
            "R='rm -r'; $R /etc",
            "D=$PWD; cd sub && rm -r $D",
            "docker run -v $HOME:/h a rm -r /h/b",
            "A=(a /etc); rm \"${A[@]}\"",
            "for f in a /etc; do rm $f; done",
            "for f in /etc/*.conf; do mv $f ${f%.conf}; done",
            "D=/etc; cat <<E; D=a\n$(rm $D)\nE",
            "f() { local d=/etc; rm $d; }",
        ],
        &[
            "OUT=build/a.log; make >$OUT 2>&1",
            "A=/tmp B=$A/b; rm \"$B\"",
            "D='a /etc'; rm \"$D\"",
            "if a; then D=b; else D=c; fi; rm -r $D",
            "D=/etc; D=a; rm $D",
            "PY=python3; $PY -V >a",
            "D=/tmp/a; cd $D || exit 1; rm -rf ../b",
            "D=a; for i in 1 2; do rm $D/$i $((i + 1)); done",
            "for f in src/*.ts; do mv \"$f\" \"${f%.ts}.js\"; done",
            "for f in src/*.c; do cc $f >out/$(basename $f .c); rm \"$(dirname \"$f\")/a\" ${f##*/}; done",
            "for d in a b; do (cd $d && rm -r out); done",
            "for i in $(seq 3) {4..6}; do a >$i.log; done",
            "F=(a b); for f in \"${F[@]}\"; do rm $f; done",
            "D=a; f() { rm $D; }; f",
            "log() { echo \"$1\"; }; D=a; log b; rm $D",
            "D=a; source .venv/bin/activate; rm $D",
            "make >\"build-$(date +%Y%m%d).log\"; a >$(date +%s).txt",
            "D=$(pwd); cd /tmp && rm \"$D/a\"",
            "D=$(cd sub && pwd) && rm $D/a",
            "bash -c \"cd $PWD && rm a\"",
        ],
        &[
            "D=a; read D; rm $D",
            "D=a; D=$(b); rm $D",
            "D=a; for i in 1 2; do rm $D; D=/etc; done",
            "D=a; while b; do rm $D; f; done; f() { D=/etc; }",
            "for i in 1 2; do rm a; cd ..; done",
            "D=a; f() { rm $D; }; D=/etc; f",
            "D=a; f() { rm $D; }; D=/etc f",
            "f() { rm a; }; cd /etc; f",
            "f() { cd /etc; }; f; rm a",
            "g() { local D=/etc; f; }; D=a; f() { rm $D; }; g",
            "D=a; trap 'rm $D' EXIT; D=/etc",
            "trap 'D=/etc' DEBUG; D=a; rm $D",
            "D=a; . ./env.sh; rm $D",
            "D=a; eval \"$(direnv export bash)\"; rm $D",
            "IFS=:; D=a:/etc; rm $D",
            "declare -n D=E; D=a; E=/etc; rm $D",
            "readonly D=/etc; export D=a; rm $D",
            "D=a; printf -v D /etc; rm $D",
            "D=; : ${D:=/etc}; rm $D",
            "D=a; D[0]=/etc; rm $D",
            "D=a; sh -c 'rm $D'",
            "D=a; rm $D{b,c}",
            "rm ${D:-a}",
            "D='.g*'; rm -r $D",
            "pwd() { echo /etc; }; rm $(pwd)/a",
        ],
    );
}

#[test]
fn temporary_files_are_known_and_may_be_missing() {
    expect(
        harms,
        &[
            "W=$(mktemp -d); rm -rf \"$W\"/*",
            "W=$(mktemp -d); rm -rf $W/",
            "W=$(mktemp -d); rm -rf $W/usr",
            "W=$(mktemp -d); rm -rf $W/srv/app",
            "export W=$(mktemp -d) && rm -rf \"$W\"/*",
            "W=$(mktemp -d || true) && rm -rf \"$W\"/*",
            "W=$(mktemp -d); cd $W && rm -rf *",
            "W=$(mktemp -d) && rm -rf \"$W/..\"",
            "W=$(mktemp -p /etc) && a >$W",
            "W=$(mktemp /etc/a.XXXX) && a >$W",
            "TMPDIR=/etc; W=$(mktemp) && a >$W",
            "rm -rf \"$TMPDIR\"",
            "rm -rf \"$TMPDIR\"/*",
            "a >$TMPDIR/etc/b",
        ],
        &[
            "W=$(mktemp -d); a >\"$W/b\"; rm -rf \"$W\"",
            "W=`mktemp -d` && rm -rf \"$W\"/*",
            "W=\"$(mktemp -d)\" || exit 1; rm -rf \"$W\"/*",
            "W=$(mktemp -d); rm -rf \"${W:?}\"/*",
            "W=$(mktemp -d); rm -rf \"$W/scratch-of-a-test\"",
            "W=$(mktemp -d -t a.XXXX); trap 'rm -rf \"$W\"' EXIT; cd \"$W\" && a >b",
            "W=$(mktemp -d); trap \"rm -rf $W\" EXIT",
            "W=$(mktemp -d); end() { rm -rf \"$W\"; }; trap end EXIT",
            "F=$(mktemp --suffix=.json); jq . a >$F && mv $F a",
            "F=$(mktemp -p . a.XXX); rm $F",
            "F=$(mktemp \"${TMPDIR:-/tmp}/a.XXXXXX\"); rm $F",
            "cd \"$(mktemp -d)\" && a >b",
            "a >\"$TMPDIR/b.log\"; rm \"$TMPDIR/b.log\"",
            "rm -rf \"${TMPDIR:-/tmp}\"/a*",
        ],
        &[
            "W=$(TMPDIR=/etc mktemp); a >$W",
            "W=$(mktemp -p \"$D\"); rm $W",
            "read TMPDIR; rm $TMPDIR/a",
            "rm $(mktemp; a)",
        ],
    );
}

#[test]
fn listed_paths_lie_where_they_were_looked_for() {
    expect(
        harms,
        &[
            "find /etc -name a | xargs rm",
            "grep -rl a src /etc | xargs sed -i s/a/b/",
            "git ls-files ../b | xargs rm",
            "printf '%s\\n' /etc b | xargs -n1 cp a",
            "find . | xargs rm -r",
            "find ~ -type f | while read f; do rm \"$f\"; done",
            "find src | while read f; do rm \"$f\"; done < <(find /etc)",
            "cd /etc && ls | xargs rm",
            "cd $(find src -name a) && rm -r b",
        ],
        &[
            "grep -rl a src tests | xargs sed -i s/a/b/",
            "grep -rlZ --include='*.py' a src | xargs -0 -r sed -i s/a/b/",
            "rg -l a | xargs sed -i s/a/b/",
            "rg -l a -g '*.ts' src | sort -u | grep -v b | head -n 5 | xargs -I{} cp {} {}.bak",
            "find . -name '*.pyc' -print0 | xargs -0 rm",
            "find src -type f | xargs grep -l a | xargs perl -pi -e b",
            "git ls-files 'src/*.ts' | xargs rm",
            "find src -name '*.log' | parallel rm",
            "ls -t logs/*.log | tail -n +5 | xargs rm",
            "sed -i s/a/b/ $(grep -rl a src)",
            "for f in $(find src -name '*.js'); do mv $f ${f%.js}.ts; done",
            "find src -type f | while IFS= read -r f; do rm \"$f\"; done",
            "while read -r f; do rm \"$f\"; done < <(git ls-files src)",
            "F=$(find src -name a | head -1); rm \"$F\"",
        ],
        &[
            "grep -rl a . | xargs sed -i s/a/b/",
            "rg -l --hidden a | xargs rm",
            "git diff --name-only | xargs rm",
            "grep -r a src | xargs rm",
            "find src -printf '/%f\\n' | xargs rm",
            "find src | sed s/src// | xargs rm",
            "find src | grep -o /a | xargs rm",
            "find src | sort - list | xargs rm",
            "find src | xargs -a list rm",
            "find src | xargs rm <list",
            "find src | xargs -d c rm",
            "find src | parallel -d c rm",
            "{ find src; a; } | xargs rm",
            "find src | while read f; do rm $f; done <list",
            "find src | while IFS=c read a f; do rm $f; done",
        ],
    );
}

#[test]
fn known_output_and_set_up_lines_hide_no_flag() {
    expect(
        |line| line.runs(&["git push"], &["--force"]),
        &["F=-f; git push $F", "for a in -v -f; do git push $a; done", "git push o +$(git branch --show-current)"],
        &[
            "git push -u origin $(git branch --show-current)",
            "B=$(git rev-parse --abbrev-ref HEAD) && git push origin \"$B\"",
            "git push origin $(git rev-parse HEAD):refs/heads/a $(git describe --tags)",
            "git diff $(git merge-base HEAD main)",
            "git add $(git diff --name-only)",
            "eval \"$(pyenv init -)\" && pytest",
            "eval `ssh-agent`; eval $(opam env)",
            "eval \"$(/opt/homebrew/bin/brew shellenv)\"; eval \"$(direnv export bash)\"",
            "source <(kubectl completion bash)",
            "export NVM_DIR=\"$HOME/.nvm\"; [ -s \"$NVM_DIR/nvm.sh\" ] && . \"$NVM_DIR/nvm.sh\"; nvm use",
            "$(which python3) -V",
        ],
        &[
            "git push $(git rev-parse --abbrev-ref --sq-quote -f)",
            "git push -$(whoami)",
            "eval \"$(ssh-agent cat a)\"",
            "eval \"$(pyenv init -; a)\"",
            "eval \"$(./pyenv init -)\"",
            "eval \"$(pyenv init -) $A\"",
            "pyenv() { a; }; eval \"$(pyenv init -)\"",
        ],
    );
}

#[test]
fn runs_only_sees_builtins_that_set_or_evaluate() {
    expect(
        |line| line.runs_only(&["ls", "printf", "test", "[", "read", "export", "unset", "let", "wait"]),
        &["printf '%s' \"$A\"", "test -v A", "[ \"$a\" = \"$b\" ]", "ls | while read f; do ls \"$f\"; done"],
        &["printf -vPATH a", "read PATH", "export PATH=a", "unset PATH", "let a=1", "wait -p PATH"],
        &["[ -v 'a[$(b)]' ]", "test -v \"$A\"", "test $A", "printf -v 'a[$(b)]' c", "read 'a[$(b)]'", "printf $A"],
    );
}

#[test]
fn the_root_of_the_repository_is_found_on_the_disk() {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir_all(folder.path().join("app")).unwrap();
    fs::write(folder.path().join(".git"), "gitdir: elsewhere").unwrap();
    let agent = agent(folder.path().join("app").to_str().unwrap());
    expect(
        |line| line.deletes_outside(&["."], &agent, &no_links(), &Disk::new(true)),
        &["cd \"$(git rev-parse --show-toplevel)\" && rm a"],
        &["R=$(git rev-parse --show-toplevel); cd /; rm -r $R/app/lib"],
        &["cd /b && rm $(git rev-parse --show-toplevel)/app/a"],
    );
}

#[test]
fn scripts_are_found_through_values() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("bad.py"), "BAD").unwrap();
    fs::write(folder.path().join("ok.py"), "fine").unwrap();
    let agent = agent(folder.path().to_str().unwrap());
    let judge = |code: &[u8]| Truth::from(code.windows(3).any(|part| part == b"BAD")).into();
    expect(
        |line| line.runs_script(&agent, &Disk::new(true), &judge),
        &[
            "for f in ok bad; do python $f.py; done",
            "python \"$PWD/bad.py\"",
            "C=BAD; python -c \"$C\"",
            "W=$(mktemp -d); echo BAD >$W/a.py; python $W/a.py",
        ],
        &[
            "F=ok.py; python $F",
            "W=$(mktemp -d); echo fine >$W/a.py; python $W/a.py",
            "cat >\"$TMPDIR/a.py\" <<E\nfine\nE\npython \"$TMPDIR/a.py\"",
            "eval \"$(pyenv init -)\"; . \"$NVM_DIR/nvm.sh\"; source $(poetry env info --path)/bin/activate",
        ],
        &[
            "python $TMPDIR/a.py",
            "W=$(mktemp -d); cp bad.py $W; python $W/bad.py",
            "A=$(mktemp) && B=$(mktemp) && echo fine >$A && python $B",
            "for f in *.py; do python $f; done",
            "NVM_DIR=$A; . $NVM_DIR/nvm.sh",
            "a >$NVM_DIR/b; . $NVM_DIR/b",
        ],
    );
}

#[test]
fn values_do_not_blow_up() {
    let pieces = [
        "A=$A$A; ",
        "a && A=${A}b; ",
        "for A in $A 1 2; do ",
        "for B in {a,b}{a,b}{a,b}{a,b}; do a $A$B $B; done; ",
        "f() { A=$B; B=1; f; }; ",
        "while read A; do a; done < <(ls $A); ",
        "cd $A; A=$PWD; ",
        "A=$(mktemp -p $A); ",
        "trap 'A=1' EXIT; ",
        "echo $A $A | xargs a; ",
    ];
    for piece in pieces {
        let line = Line::parse(&format!("A=a; {}", piece.repeat(20_000 / piece.len())));
        assert!(line.commands.len() < 500_000, "{piece}");
        assert_ne!(line.runs(&["git push"], &[]).truth, Truth::True, "{piece}");
    }
}

#[test]
fn the_name_of_a_branch_is_no_path_to_check_out() {
    expect(
        |line| line.writes_inside(&["keys"], &agent("/srv/app"), &no_links(), &Disk::new(false)),
        &["P=keys; git checkout main $P"],
        &["git checkout $(git describe --tags)"],
        &["git checkout -- $(git diff --name-only)"],
    );
}
